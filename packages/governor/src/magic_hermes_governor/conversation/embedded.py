"""The embedded backend sends history as it is, and leaves all shrinking to the governor."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..fitting.governor import Draft
from ..memory.prompt import FOLDING
from ..memory.store import MemoryStore, journal_store
from ..tools.registry import TOOLS, call_tool
from ..viewer import Viewer
from .backend import Backend, CommandOutput, RenderInput, listed
from .context import ConversationContext
from .recall import Recall


class EmbeddedFactory:
    name = "embedded"

    def tool_schemas(self, viewer: Viewer) -> list[dict[str, Any]]:
        return [tool.schema() for tool in TOOLS.values()]

    def commands(self) -> dict[str, str]:
        return {}

    def open(self, context: ConversationContext) -> Backend:
        return EmbeddedBackend(context)


class EmbeddedBackend(Backend):
    def __init__(self, context: ConversationContext) -> None:
        self._context = context
        self._recall = Recall(context)

    def open_memories(self) -> MemoryStore:
        context = self._context
        journal, host = context.transcript.journal, context.options.memory_host
        return journal_store(journal, context.viewer, context.edit, host)

    def observe_turn_start(self) -> None:
        self._recall.open_turn(
            self.open_memories,
            scope_changed=self._context.note_scope(),
            folded_through=self._context.governor.digested_through,
        )

    def render(self, request: RenderInput) -> Draft:
        items = request.history.items(after=self._context.governor.needs_after)
        notes = self._context.notes.active()
        addition = self._recall.system_addition(request, self.open_memories(), notes, FOLDING)
        return Draft(request.system, self._recall.ahead_of(items), addition)

    def call_tool(self, name: str, arguments: Mapping[str, Any]) -> str:
        return call_tool(self._context.for_tools(self.open_memories()), name, arguments)

    def run_command(self, name: str, arguments: str) -> CommandOutput:
        if name == "ctx-status":
            return CommandOutput("")
        if name == "ctx-flush":
            self._context.governor.request_fold("flush")
            return CommandOutput("The next request folds everything but the newest messages.")
        return CommandOutput(f"/{name} needs Magic Context; `magic-hermes doctor` says more.")

    def compact(self) -> None:
        self._context.governor.request_fold("compress")

    def explain(self) -> list[str]:
        memories, notes = self.open_memories().all(), self._context.notes.all()
        return [
            *listed("Memories, the scope's newest that fit", self._recall.lines_shown(memories)),
            *listed("Open notes of this conversation", self._recall.lines_shown(notes)),
            *self._recall.explain_hints(),
        ]
