"""Which backend a profile runs on."""

from __future__ import annotations

from collections.abc import Callable

from ..settings import Settings
from .embedded import EmbeddedBackends
from .protocol import Backends


def choose_backends(settings: Settings, notify: Callable[[str], None]) -> Backends:
    return EmbeddedBackends()
