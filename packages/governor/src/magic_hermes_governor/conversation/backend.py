"""What a backend does."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from ..fitting.governor import Draft, Fitted
from ..memory.store import MemoryStore
from ..model import Usage
from ..transcript.history import History
from ..viewer import Viewer
from .context import ConversationContext


@dataclass(frozen=True)
class RenderInput:
    history: History
    system: str
    has_tools: bool = True
    """Whether the model is offered the ctx_* tools."""
    is_replay: bool = False
    """Another agent is rereading this conversation: record nothing and start nothing."""


class CommandOutput(NamedTuple):
    text: str
    prompts: tuple[str, ...] = ()
    """Messages to send as the user's."""


def listed(heading: str, lines: Sequence[str]) -> list[str]:
    """A part of what `Backend.explain` returns."""
    return [f"{heading}:", *(f"  {line}" for line in lines)] if lines else [f"{heading}: none"]


class Backend(ABC):
    """One for each conversation. Its calls are serialised, and it need not observe anything."""

    @abstractmethod
    def open_memories(self) -> MemoryStore:
        """Open the memories that this turn may read, with the model as the author of changes."""

    def observe_turn_start(self) -> None:
        """The journal ends in the user's new message, and the scope is that of this turn."""

    @abstractmethod
    def render(self, request: RenderInput) -> Draft: ...

    def observe_response(self, sent: Fitted, usage: Usage) -> None:
        """The model has answered."""

    def observe_overflow(self, window: int | None) -> None:
        """The provider refused the request as too long, and perhaps named its window."""

    def observe_turn_end(self) -> None:
        """The journal has the whole turn."""

    @abstractmethod
    def call_tool(self, name: str, arguments: Mapping[str, Any]) -> str: ...

    @abstractmethod
    def run_command(self, name: str, arguments: str) -> CommandOutput: ...

    @abstractmethod
    def compact(self) -> None:
        """Shrink the next render now, with a model if need be."""

    def explain(self) -> list[str]:
        """Lines for /ctx-why: what it added to the latest request, and for what reason."""
        return []

    def wait_for_background(self, seconds: float) -> None:
        """Give background work this long to finish."""

    def close(self) -> None:
        """The conversation is put away, perhaps to be opened again."""


class BackendFactory(Protocol):
    """One for each profile."""

    @property
    def name(self) -> str: ...

    def tool_schemas(self, viewer: Viewer) -> list[dict[str, Any]]: ...

    def commands(self) -> dict[str, str]:
        """Slash commands beyond the usual ones, with their descriptions."""

    def open(self, context: ConversationContext) -> Backend: ...
