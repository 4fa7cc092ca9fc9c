"""The embedded backend sends history as it is, and leaves all shrinking to the governor."""

from __future__ import annotations

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

from ..fitting.governor import Draft
from ..journal.facts import Fact
from ..memory.prompt import MEMORIES, NOTES, lines_in, memory_ids_in, standing_sent, standing_text
from ..memory.scope import Scope
from ..tools import history, memories
from ..tools.arguments import Arguments
from ..tools.schemas import SCHEMAS
from .backend import Backend, CommandOutput, ConversationContext, RenderInput, ToolError, listed
from .hints import Hints

_TOOLS = {
    "ctx_search": history.ctx_search,
    "ctx_expand": history.ctx_expand,
    "ctx_reduce": history.ctx_reduce,
    "ctx_note": memories.ctx_note,
    "ctx_memory": memories.ctx_memory,
}


class EmbeddedFactory:
    name = "embedded"

    def tool_schemas(self, scope: Scope) -> list[dict[str, Any]]:
        return deepcopy(SCHEMAS)

    def commands(self) -> dict[str, str]:
        return {}

    def open(self, context: ConversationContext) -> Backend:
        return EmbeddedBackend(context)


class EmbeddedBackend(Backend):
    def __init__(self, context: ConversationContext) -> None:
        self._context = context
        self._hints = Hints(context)

    def observe_turn_start(self) -> None:
        context = self._context
        standing, active = standing_sent(context), memories.memories(context).active()
        if cause := self._withdraw(memory_ids_in(standing or "") - {m.id for m in active}):
            context.governor.request_refresh(cause)
        if cause or standing is None:
            standing = standing_text(context, has_tools=False)
        if context.settings.hints:
            shown = memory_ids_in(standing)
            self._hints.choose({memory.ref for memory in active if memory.id in shown})

    def render(self, request: RenderInput) -> Draft:
        items = request.history.items(after=self._context.governor.needs_after)
        standing = standing_text(self._context, has_tools=request.has_tools)
        return Draft(request.system, self._hints.ahead_of(items), standing)

    def call_tool(self, name: str, arguments: Mapping[str, Any]) -> str:
        if name not in _TOOLS:
            raise ToolError(f"there is no tool {name}; there are {', '.join(_TOOLS)}")
        return _TOOLS[name](self._context, Arguments(arguments))

    def run_command(self, name: str, arguments: str) -> CommandOutput:
        if name == "ctx-status":
            return CommandOutput("")
        if name == "ctx-flush":
            self._context.governor.request_fold("flush")
            return CommandOutput("The next request folds everything but the newest messages.")
        return CommandOutput(f"/{name} needs Magic Context; `magic-hermes doctor` says more.")

    def compact(self) -> None:
        self._context.governor.request_fold("compress")

    def open_notes(self) -> list[Fact]:
        return sorted(memories.notes(self._context).active())

    def explain(self) -> list[str]:
        standing, hints = standing_sent(self._context) or "", self._hints.of_this_turn()
        recalled = [f"{h.ref} ({h.source}; for: {h.shared}) {h.text}" for h in hints]
        if earlier := self._hints.count() - len(hints):
            recalled.append(f"({earlier} from earlier turns, still ahead of their messages)")
        unhinted = "nothing new bore on it" if self._context.settings.hints else "they are off"
        return [
            *listed("Memories, the scope's newest that fit", lines_in(standing, MEMORIES)),
            *listed("Open notes of this conversation", lines_in(standing, NOTES)),
            "Hints, for sharing rare words with your message:"
            if hints
            else f"Hints for your message: none, as {unhinted}",
            *(f"  {line}" for line in recalled),
        ]

    def _withdraw(self, missing_memories: set[int]) -> str:
        """Stop showing what the model must not see. Returns the cause for a fold, if any."""
        if self._context.note_scope():
            self._hints.drop_all()
            return "scope"
        return "forget" if self._hints.drop_removed() or missing_memories else ""
