"""Define a tool, the context in which it runs, and the reading of its arguments."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ..errors import ToolError
from ..fitting.governor import Governor
from ..journal.facts import Facts
from ..journal.messages import Messages
from ..memory.store import MemoryStore
from ..search.meaning import SearchOptions
from ..transcript.transcript import Transcript

TEXT = {"type": "string"}
NUMBER = {"type": "number"}


@dataclass(frozen=True)
class ToolContext:
    messages: Messages
    memories: MemoryStore
    transcript: Transcript | None = None
    governor: Governor | None = None
    """Like `transcript`, None for a caller that is not in a conversation of ours."""
    search: SearchOptions = field(default_factory=SearchOptions)
    author: str = "another agent"
    """Who is calling, if that is not a conversation of ours."""

    @property
    def notes(self) -> Facts:
        return Facts(self.messages.journal, "note", self.messages.viewer.conversation)

    @cached_property
    def off_record(self) -> Messages | None:
        """Return the caller's own messages that the journal will never have, if there are any."""
        if not (self.transcript and self.transcript.is_off_record):
            return None
        return Messages(self.transcript.unsaved_journal(), self.messages.viewer)

    def holding(self, *ordinals: int) -> Transcript:
        """Return the caller's transcript, or raise if it lacks one of these messages."""
        if self.transcript is None:
            raise ToolError("ordinals have a meaning only inside a conversation; give a ref")
        count = len(self.transcript.entries)
        for ordinal in ordinals:
            if not 0 < ordinal <= count:
                raise ToolError(f"there is no message {ordinal}; ordinals run from 1 to {count}")
        return self.transcript

    def require_disk(self) -> None:
        if self.transcript and self.transcript.is_off_record:
            raise ToolError("nothing was saved: the user took this conversation off the record")
        if self.messages.journal.path is None:
            raise ToolError("nothing was saved: the journal cannot be opened; tell the user")


@dataclass(frozen=True)
class Tool:
    """Holds a tool's schema and handler.

    Argument names are Magic Context's, so that a conversation can change backend.
    """

    name: str
    description: str
    properties: dict[str, Any]
    run: Callable[[ToolContext, Arguments], str]

    def schema(self) -> dict[str, Any]:
        parameters = {"type": "object", "properties": deepcopy(self.properties)}
        return {"name": self.name, "description": self.description, "parameters": parameters}


def choice(values: Sequence[str]) -> dict[str, Any]:
    return {"type": "string", "enum": list(values)}


class Arguments:
    """Reads a call's arguments. It forgives spelling, and says exactly what is wrong."""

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
