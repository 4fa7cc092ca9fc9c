"""What a backend is given, and what it does."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from magic_hermes_governor.fitting.governor import Draft, Fitted, Governor
from magic_hermes_governor.journal.history import History
from magic_hermes_governor.journal.transcript import Transcript
from magic_hermes_governor.recall.reach import Reach

from ..model import Model, Usage
from ..scope import Scope


class ToolError(Exception):
    """A tool call that cannot be carried out, in words that the model can act on."""


@dataclass
class Binding:
    """One conversation as its backend sees it. The scope and the model can change between turns."""

    transcript: Transcript
    governor: Governor
    scope: Scope
    notify: Callable[[str], None]
    """Tell the user, once."""
    model: Model = field(default_factory=Model)

    @property
    def reach(self) -> Reach:
        transcript = self.transcript
        return Reach(transcript.journal, self.scope.key, transcript.id, transcript.owner)


@dataclass(frozen=True)
class Request:
    history: History
    system: str
    has_tools: bool = True
    """Whether the model is offered the ctx_* tools."""
    is_replay: bool = False
    """Another agent is rereading this conversation: record nothing and start nothing."""


class Backend(Protocol):
    """One for each conversation. Its calls are serialised."""

    def render(self, request: Request) -> Draft: ...

    def observe_response(self, sent: Fitted, usage: Usage) -> None: ...

    def observe_turn_end(self) -> None: ...

    def call_tool(self, name: str, arguments: Mapping[str, Any]) -> str: ...

    def run_command(self, name: str, arguments: str) -> str: ...

    def compact(self) -> None:
        """Shrink the next render now, with a model if need be."""

    def close(self) -> None: ...


class Backends(Protocol):
    """One for each profile."""

    @property
    def name(self) -> str: ...

    def tool_schemas(self) -> list[dict[str, Any]]: ...

    def open(self, binding: Binding) -> Backend: ...
