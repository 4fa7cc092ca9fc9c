"""One Profile for each Hermes home. Newer hosts serve several homes from one process."""

from __future__ import annotations

import threading
from typing import TYPE_CHECKING

from hermes_cli.config import load_config
from hermes_constants import get_hermes_home

if TYPE_CHECKING:
    from ..profile.profile import Profile

_lock = threading.Lock()
_profiles: dict[str, Profile] = {}


def current() -> Profile:
    from ..profile.profile import Profile

    home = get_hermes_home()
    with _lock:
        if str(home) not in _profiles:
            _profiles[str(home)] = Profile(home, load_config)
        return _profiles[str(home)]
