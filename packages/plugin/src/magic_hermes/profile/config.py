"""Hermes' config.yaml, changed one checked setting at a time."""

from __future__ import annotations

import difflib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from .config_file import expanded, line_at, parse, read_text
from .errors import SetupError
from .settings import SECTION, Settings
from .yaml_edit import Splicer

ABSENT: Any = object()
_BOM = "\ufeff"


class Config:
    """One version of the file. A setting is named `section.key`."""

    def __init__(self, path: Path, text: str) -> None:
        self.path, self.text = path, text
        self._body = text.removeprefix(_BOM)
        self.data = parse(path, text)

    @classmethod
    def read(cls, home: Path) -> Config:
        path = home / "config.yaml"
        return cls(path, read_text(path))

    def get(self, setting: str, default: Any = None) -> Any:
        section, key = setting.split(".")
        values = self.data.get(section)
        return values.get(key, default) if isinstance(values, Mapping) else default

    def names(self, setting: str) -> list[Any]:
        """Return a list of names. Hermes takes any other value for an empty list."""
        value = self.get(setting)
        return value if isinstance(value, list) else []

    def settings(self) -> Settings:
        return Settings.from_config(expanded({SECTION: self.data.get(SECTION)}, self.path.parent))

    def changed(self, setting: str, value: Any) -> Config:
        """Return this config with one setting changed, or removed if `value` is ABSENT."""
        if (old := self.get(setting, ABSENT)) == value:
            return self
        path, splicer = setting.split("."), Splicer(self._body)
        if not isinstance(self.data.get(path[0]) or {}, Mapping):
            reason = f"{self.place(path[0])}: {path[0]} must hold settings, such as {path[1]}."
            raise SetupError(reason, "Correct it.")
        body = splicer.delete(path) if value is ABSENT else splicer.set(path, value, old)
        with suppress(SetupError):
            edited = Config(self.path, self.text.removesuffix(self._body) + body)
            if edited._differs_only_in(path, value, self, _followers(splicer, path[0])):
                return edited
        raise SetupError(
            f"{self.place(setting)}: {setting} cannot be changed without changing other settings.",
            "If it has an anchor, give it a value of its own.",
        )

    def place(self, setting: str) -> str:
        """Name the file and line of a setting, for a message."""
        splicer, path = Splicer(self._body), setting.split(".")
        node = splicer.find(path) or splicer.find(path[:1]) or splicer.root
        return f"{self.path}, line {line_at(self._body, node.start)}"

    def diff(self, newer: Config) -> str:
        """Return the diff without context lines, since those may hold keys."""
        old, new = self._body.splitlines(), newer._body.splitlines()
        name = str(self.path)
        return "\n".join(difflib.unified_diff(old, new, name, name, n=0, lineterm=""))

    def _differs_only_in(self, path: list[str], value: Any, old: Config, free: set[str]) -> bool:
        section, key = path
        wanted = {**(old.data.get(section) or {}), key: value}
        if value is ABSENT:
            del wanted[key]
        others = (self.data.keys() | old.data.keys()) - {section} - free
        return (self.data.get(section) or {}) == wanted and all(
            [self.data.get(name, ABSENT)] == [old.data.get(name, ABSENT)] for name in others
        )


def _followers(splicer: Splicer, section: str) -> set[str]:
    """Return the sections that repeat this one through an alias."""
    source = splicer.find([section])
    if not source or source.kind != "mapping" or not source.anchor:
        return set()
    return {
        key.value
        for key, value in splicer.root.entries
        if any(node.kind == "alias" and node.anchor == source.anchor for node in value.walk())
    }
