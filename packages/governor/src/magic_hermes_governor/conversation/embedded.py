"""The embedded backend sends history as it is, and leaves all shrinking to the governor."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..fitting.governor import Draft
from ..journal.facts import Fact
from ..memory.prompt import MEMORIES, NOTES, lines_in, memory_ids_in, system_addition
from ..memory.scope import Scope
from ..tools.registry import TOOLS, call_tool
from .backend import Backend, CommandOutput, RenderInput, listed
from .context import ConversationContext
from .hints import Hints


class EmbeddedFactory:
    name = "embedded"

    def tool_schemas(self, scope: Scope) -> list[dict[str, Any]]:
        return [tool.schema() for tool in TOOLS.values()]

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
        addition, active = context.governor.system_addition, context.tools.memories.active()
        if cause := self._withdraw(memory_ids_in(addition or "") - {m.id for m in active}):
            context.governor.request_refresh(cause)
        if cause or addition is None:
            addition = self._system_addition(has_tools=False)
        if context.options.hints:
            shown = memory_ids_in(addition)
            self._hints.choose({memory.ref for memory in active if memory.id in shown})

    def render(self, request: RenderInput) -> Draft:
        items = request.history.items(after=self._context.governor.needs_after)
        addition = self._system_addition(has_tools=request.has_tools)
        return Draft(request.system, self._hints.ahead_of(items), addition)

    def call_tool(self, name: str, arguments: Mapping[str, Any]) -> str:
        return call_tool(self._context.tools, name, arguments)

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
        return sorted(self._context.tools.notes.active())

    def explain(self) -> list[str]:
        addition, hints = self._context.governor.system_addition or "", self._hints.of_this_turn()
        recalled = [f"{h.ref} ({h.source}; for: {h.shared}) {h.text}" for h in hints]
        if earlier := self._hints.count() - len(hints):
            recalled.append(f"({earlier} from earlier turns, still ahead of their messages)")
        unhinted = "nothing new bore on it" if self._context.options.hints else "they are off"
        return [
            *listed("Memories, the scope's newest that fit", lines_in(addition, MEMORIES)),
            *listed("Open notes of this conversation", lines_in(addition, NOTES)),
            "Hints, for sharing rare words with your message:"
            if hints
            else f"Hints for your message: none, as {unhinted}",
            *(f"  {line}" for line in recalled),
        ]

    def _system_addition(self, *, has_tools: bool) -> str:
        tools, window = self._context.tools, self._context.model.window
        return system_addition(
            tools.memories.active(), tools.notes.active(), window, has_tools=has_tools
        )

    def _withdraw(self, missing_memories: set[int]) -> str:
        """Stop showing what the model must not see. Returns the cause for a fold, if any."""
        if self._context.note_scope():
            self._hints.drop_all()
            return "scope"
        return "forget" if self._hints.drop_removed() or missing_memories else ""
