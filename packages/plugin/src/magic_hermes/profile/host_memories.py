"""Read Hermes' own memory files, and lend our memories the guards that it has on them."""

from __future__ import annotations

from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from magic_hermes_governor.memory import HostMemory, MemoryHost

from .config_file import read_config
from .errors import SetupError

_SWITCHES = {"MEMORY.md": "memory_enabled", "USER.md": "user_profile_enabled"}
_BETWEEN_ENTRIES = "\n§\n"
_ON = ("true", "on", "yes", "1", "approve", "enabled")  # as Hermes reads write_approval


class HermesMemory(MemoryHost):
    def __init__(self, home: Path) -> None:
        self._home = home

    def entries(self) -> list[HostMemory]:
        """Read the entries that Hermes puts into prompts. The switches are read once."""
        found: list[HostMemory] = []
        for name, switch in _SWITCHES.items():
            with suppress(OSError, SetupError):  # Hermes then shows nothing of it either
                text = (self._home / "memories" / name).read_text("utf-8-sig", "replace")
                entries = filter(None, map(str.strip, text.split(_BETWEEN_ENTRIES)))
                if text.strip() and self._first_settings.get(switch, True):
                    found += [HostMemory(name, entry) for entry in entries]
        return found

    def has_user_profile(self) -> bool:
        return any(memory.file == "USER.md" for memory in self.entries())

    def threat_in(self, text: str) -> str:
        return _scan(text)

    def needs_approval(self) -> bool:
        """Read the setting afresh, as `/memory approval on` changes it in a running Hermes."""
        with suppress(OSError, SetupError):  # Hermes then has it off too
            return str(self._settings().get("write_approval")).strip().lower() in _ON
        return False

    @cached_property
    def _first_settings(self) -> dict[str, Any]:
        return self._settings()

    def _settings(self) -> dict[str, Any]:
        section = read_config(self._home).get("memory")
        return section if isinstance(section, dict) else {}


@lru_cache(maxsize=8_192)
def _scan(text: str) -> str:
    try:
        from tools.threat_patterns import scan_for_threats
    except ImportError:  # outside Hermes' environment; Hermes' own process scans before it shows
        return ""
    return ", ".join(sorted(scan_for_threats(text, scope="strict")))
