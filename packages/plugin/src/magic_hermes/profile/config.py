"""Hermes' config.yaml: read as Hermes reads it, and changed one checked setting at a time."""

from __future__ import annotations

import codecs
import difflib
import os
import re
import warnings
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import YAMLError

from .errors import SetupError
from .settings import SECTION, Settings
from .yaml_edit.splice import Splicer

ABSENT: Any = object()
_BOM = "\ufeff"
_PASTED = {
    r"^ *\t": "a tab, where YAML needs spaces",
    r"^ *([\w-]+:|-)?\xa0": "a no-break space, where YAML needs a plain one",
    r"^```": "a Markdown fence",
}


class Config:
    """One version of the file. A setting is named `section.key`."""

    def __init__(self, path: Path, text: str) -> None:
        self.path, self.text = path, text
        self._body = text.removeprefix(_BOM)
        self.data = _load(path, self._body)

    @classmethod
    def read(cls, home: Path) -> Config:
        """A missing file reads as an empty one."""
        path = home / "config.yaml"
        try:
            return cls(path, path.read_bytes().decode("utf-8"))
        except FileNotFoundError:
            return cls(path, "")
        except OSError as error:
            reason = f"{path} cannot be read: {error.strerror}."
            raise SetupError(reason, "Check its owner and mode.") from error
        except UnicodeDecodeError as error:
            is_wide = error.object.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
            line = error.object.count(b"\n", 0, error.start) + 1
            cause = "is UTF-16" if is_wide else "is not UTF-8"
            reason = f"{path}, line {line}: the text {cause}, so Hermes cannot read it either."
            raise SetupError(reason, "Save it as UTF-8.") from error

    def get(self, setting: str, default: Any = None) -> Any:
        section, key = setting.split(".")
        values = self.data.get(section)
        return values.get(key, default) if isinstance(values, Mapping) else default

    def names(self, setting: str) -> list[Any]:
        """A list of names. Hermes takes anything else for an empty one."""
        value = self.get(setting)
        return value if isinstance(value, list) else []

    def settings(self) -> Settings:
        """Ours. One that needs a variable which only Hermes may know is left at its default."""
        if not isinstance(section := self.data.get(SECTION), Mapping):
            return Settings.from_config(self.data)
        values = {k: os.path.expandvars(v) if type(v) is str else v for k, v in section.items()}
        known = {name: value for name, value in values.items() if "${" not in str(value)}
        return Settings.from_config({SECTION: known})

    def changed(self, setting: str, value: Any) -> Config:
        """This config with `value`, or with ABSENT without the setting, and nothing else new."""
        if (old := self.get(setting, ABSENT)) == value:
            return self
        path, splicer = setting.split("."), Splicer(self._body)
        if not isinstance(self.data.get(path[0]) or {}, Mapping):
            reason = f"{self.place(path[0])}: {path[0]} must hold settings, such as {path[1]}."
            raise SetupError(reason, "Correct it.")
        body = splicer.delete(path) if value is ABSENT else splicer.set(path, value, old)
        with suppress(SetupError):
            edited = Config(self.path, _BOM * self.text.startswith(_BOM) + body)
            if edited._differs_only_in(path, value, self, _followers(splicer, path[0])):
                return edited
        raise SetupError(
            f"{self.place(setting)}: {setting} cannot be changed without changing other settings.",
            "If it has an anchor, give it a value of its own.",
        )

    def place(self, setting: str) -> str:
        """The file and line, for a message."""
        splicer, path = Splicer(self._body), setting.split(".")
        node = splicer.find(path) or splicer.find(path[:1]) or splicer.root
        return f"{self.path}, line {_line_at(self._body, node.start)}"

    def diff(self, newer: Config) -> str:
        """Without context, since the lines around ours may hold keys."""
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
    """The sections that ask, with an alias, to be whatever this one is."""
    source = splicer.find([section])
    if not source or source.kind != "mapping" or not source.anchor:
        return set()
    return {
        key.value
        for key, value in splicer.root.entries
        if any(node.kind == "alias" and node.anchor == source.anchor for node in value.walk())
    }


class _LastKeyWins(SafeConstructor):
    def check_mapping_key(self, *_: Any, **__: Any) -> bool:
        return True


def _load(path: Path, text: str) -> dict[str, Any]:
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = _LastKeyWins
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            data = yaml.load(text)
    except (YAMLError, ValueError, TypeError) as error:
        raise SetupError(f"{path}{_problem(error, text)}.", _remedy(text)) from error
    if data is not None and not isinstance(data, dict):
        reason = f"{path}, line {_line_at(text, Splicer(text).root.start)}: it holds no settings."
        raise SetupError(reason, "Write each as `name: value`.")
    return data or {}


def _problem(error: Any, text: str) -> str:
    """Not the parser's own message, which quotes the file."""
    if mark := getattr(error, "problem_mark", None):
        began = error.context_mark.line if error.context_mark else mark.line
        context = f" ({error.context} from line {began + 1})" if began != mark.line else ""
        return f", line {mark.line + 1}: {error.problem.partition(' with value')[0]}{context}"
    if hasattr(error, "position"):
        return f", line {_line_at(text, error.position)}: {error.reason}"
    return f": {error}"


def _remedy(text: str) -> str:
    """What pasting leaves behind is invisible, and the parser often trips on the line after it."""
    for pattern, what in _PASTED.items():
        if found := re.search(pattern, text, re.MULTILINE):
            return f"Correct it. Line {_line_at(text, found.start())} has {what}."
    return "Correct it."


def _line_at(text: str, index: int) -> int:
    return len(f"{text[:index]}.".splitlines())
