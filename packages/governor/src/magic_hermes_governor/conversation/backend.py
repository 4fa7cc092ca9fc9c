"""Define what a backend does for a conversation."""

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
    """Format one section of what `Backend.explain` returns."""
    return [f"{heading}:", *(f"  {line}" for line in lines)] if lines else [f"{heading}: none"]


class Backend(ABC):
    """Serves one conversation, one call at a time. The `observe` methods are optional."""

    @abstractmethod
    def open_memories(self) -> MemoryStore:
        """Open the memories that this turn may read, with the model as the author of changes."""

    def observe_turn_start(self) -> None:
        """React to a new turn. The transcript ends in the user's new message."""

    @abstractmethod
    def render(self, request: RenderInput) -> Draft: ...

    def observe_response(self, sent: Fitted, usage: Usage) -> None:
        """React to the model's answer."""

    def observe_overflow(self, window: int | None) -> None:
        """React to a request that was refused as too long, perhaps with the real window."""

    def observe_turn_end(self) -> None:
        """React to the end of a turn, all of which is in the transcript."""

    @abstractmethod
    def call_tool(self, name: str, arguments: Mapping[str, Any]) -> str: ...

    @abstractmethod
    def run_command(self, name: str, arguments: str) -> CommandOutput: ...

    @abstractmethod
    def compact(self) -> None:
        """Shrink the next render now, with a model if need be."""

    def explain(self) -> list[str]:
        """Return lines for /ctx-why that say what was added to the latest request, and why."""
        return []

    def wait_for_background(self, seconds: float) -> None:
        """Give background work this long to finish."""

    def close(self) -> None:
        """Release what the backend holds. The conversation may be opened again later."""


class BackendFactory(Protocol):
    """Opens a backend for each conversation of one profile."""

    @property
    def name(self) -> str: ...

    def tool_schemas(self, viewer: Viewer) -> list[dict[str, Any]]: ...

    def commands(self) -> dict[str, str]:
        """Return the backend's own slash commands, with their descriptions."""

    def open(self, context: ConversationContext) -> Backend: ...
