"""Keep one profile for each Hermes home. Newer hosts serve several homes from one process."""

from __future__ import annotations

import threading
from pathlib import Path

from hermes_cli.config import load_config
from hermes_constants import get_hermes_home

from ..profile.config_file import read_text, require_one_section
from ..profile.errors import SetupError
from ..profile.profile import LiveProfile
from ..profile.settings import Settings
from .child_agents import HermesRunner

_lock = threading.Lock()
_profiles: dict[str, LiveProfile] = {}


def current() -> LiveProfile:
    home = get_hermes_home()
    with _lock:
        if str(home) not in _profiles:
            _profiles[str(home)] = _open(home)
        return _profiles[str(home)]


def _open(home: Path) -> LiveProfile:
    settings, config = Settings.from_config(load_config()), home / "config.yaml"
    profile = LiveProfile(home, settings, HermesRunner(settings))
    try:
        require_one_section(config, read_text(config))
    except SetupError as error:
        profile.notices.append(str(error))
    return profile
