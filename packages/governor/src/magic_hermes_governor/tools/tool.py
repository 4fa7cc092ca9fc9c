"""What a tool is, and what it is given."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

from ..errors import ToolError
from ..fitting.governor import Governor
from ..journal.facts import Facts
from ..journal.visibility import Visibility
from ..memory.store import MemoryStore
from ..search.options import SearchOptions
from ..transcript.transcript import Transcript
from .arguments import Arguments

TEXT = {"type": "string"}
NUMBER = {"type": "number"}


@dataclass(frozen=True)
class ToolContext:
    visibility: Visibility
    memories: MemoryStore
    transcript: Transcript | None = None
    governor: Governor | None = None
    """Like `transcript`, None for a caller that is not in a conversation of ours."""
    search: SearchOptions = field(default_factory=SearchOptions)

    @property
    def notes(self) -> Facts:
        return Facts(self.visibility.journal, "note", self.visibility.conversation)

    def holding(self, *ordinals: int) -> Transcript:
        """The caller's transcript, which must have these messages."""
        if self.transcript is None:
            raise ToolError("ordinals have a meaning only inside a conversation; give a ref")
        count = len(self.transcript.entries)
        for ordinal in ordinals:
            if not 0 < ordinal <= count:
                raise ToolError(f"there is no message {ordinal}; ordinals run from 1 to {count}")
        return self.transcript

    def require_disk(self) -> None:
        if self.visibility.journal.path is None:
            raise ToolError("nothing was saved: the journal cannot be opened; tell the user")


@dataclass(frozen=True)
class Tool:
    """Argument names are Magic Context's, so that a conversation can change backend."""

    name: str
    description: str
    properties: dict[str, Any]
    run: Callable[[ToolContext, Arguments], str]

    def schema(self) -> dict[str, Any]:
        parameters = {"type": "object", "properties": deepcopy(self.properties)}
        return {"name": self.name, "description": self.description, "parameters": parameters}


def choice(values: Sequence[str]) -> dict[str, Any]:
    return {"type": "string", "enum": list(values)}
