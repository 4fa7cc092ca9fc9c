"""Hermes' own memory files, as far as it puts them into prompts. We only read them."""

from __future__ import annotations

from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from magic_hermes_governor.memory import HostMemory

from .config_file import read_config
from .errors import SetupError

_SWITCHES = {"MEMORY.md": "memory_enabled", "USER.md": "user_profile_enabled"}
_BETWEEN_ENTRIES = "\n§\n"


class HostMemories:
    """Reads Hermes' memory files at each call, and its settings once."""

    def __init__(self, home: Path) -> None:
        self._home = home

    def __call__(self) -> list[HostMemory]:
        found: list[HostMemory] = []
        for name, switch in _SWITCHES.items():
            with suppress(OSError, SetupError):  # Hermes then shows nothing of it either
                text = (self._home / "memories" / name).read_text("utf-8-sig", "replace")
                entries = filter(None, map(str.strip, text.split(_BETWEEN_ENTRIES)))
                if text.strip() and self._settings.get(switch, True):
                    found += [HostMemory(name, entry) for entry in entries]
        return found

    def has_user_profile(self) -> bool:
        return any(memory.file == "USER.md" for memory in self())

    @cached_property
    def _settings(self) -> dict[str, Any]:
        section = read_config(self._home).get("memory")
        return section if isinstance(section, dict) else {}
