"""Read a tool call's arguments: forgiving about spelling, and exact about what is wrong."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ..errors import ToolError


class Arguments:
    def __init__(self, given: Mapping[str, Any]) -> None:
        # Some models fill in every optional argument with an empty value.
        self._given = {name: value for name, value in given.items() if value not in (None, "", [])}

    def text(self, name: str, *, required: bool = False) -> str:
        value = self._given.get(name, "")
        if isinstance(value, bool) or not isinstance(value, (str, int, float)):
            raise ToolError(f"{name} must be a string")
        if required and not str(value).strip():
            raise ToolError(f"{name} is required")
        return str(value).strip()

    def number(self, name: str, default: int = 0) -> int:
        return _whole(name, self._given.get(name, 0)) or default

    def numbers(self, name: str) -> list[int]:
        return list(dict.fromkeys(_whole(name, value) for value in self._list(name)))

    def flag(self, name: str) -> bool:
        return self._given.get(name) in (True, "true", "True")

    def choice(self, name: str, choices: Sequence[str], default: str | None = None) -> str:
        if name not in self._given and default is not None:
            return default
        return _chosen(name, self._given.get(name), choices)

    def choices(self, name: str, choices: Sequence[str]) -> list[str]:
        return [_chosen(name, value, choices) for value in self._list(name)]

    def _list(self, name: str) -> list[Any]:
        value = self._given.get(name, [])
        return value if isinstance(value, list) else [value]


def _whole(name: str, value: object) -> int:
    digits = str(value).strip().removeprefix("#").removesuffix(".0")
    if not digits.isdecimal() or len(digits) > 15:
        raise ToolError(f"{name} takes whole numbers from 1 up, not {value!r:.40}")
    return int(digits)


def _chosen(name: str, value: object, choices: Sequence[str]) -> str:
    for choice in choices:
        if choice.lower() == str(value).strip().lower():
            return choice
    raise ToolError(f"{name} must be one of {', '.join(choices)}")
