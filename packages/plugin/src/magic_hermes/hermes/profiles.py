"""One Profile for each Hermes home. Newer hosts serve several homes from one process."""

from __future__ import annotations

import threading

from hermes_cli.config import load_config
from hermes_constants import get_hermes_home

from ..profile.profile import LiveProfile
from ..profile.settings import Settings
from .agents.runner import HermesRunner

_lock = threading.Lock()
_profiles: dict[str, LiveProfile] = {}


def current() -> LiveProfile:
    home = get_hermes_home()
    with _lock:
        if str(home) not in _profiles:
            settings = Settings.from_config(load_config())
            _profiles[str(home)] = LiveProfile(home, settings, HermesRunner(settings))
        return _profiles[str(home)]
