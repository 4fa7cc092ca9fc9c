"""The embedded backend sends history as it is, and leaves all shrinking to the governor."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..fitting.governor import Draft
from ..tools.registry import TOOLS, call_tool
from ..viewer import Viewer
from .backend import Backend, CommandOutput, RenderInput
from .checkpoints import Checkpoints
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
        self._checkpoints = Checkpoints(context)
        self._recall = Recall(context)

    def observe_turn_start(self) -> None:
        folded = self._context.governor.needs_after
        self._recall.open_turn(scope_changed=self._context.note_scope(), folded_through=folded)

    def render(self, request: RenderInput) -> Draft:
        self._checkpoints.collect()
        items = request.history.items(after=self._context.governor.needs_after)
        addition = self._recall.system_addition(request)
        return Draft(request.system, self._recall.ahead_of(items), addition)

    def observe_turn_end(self) -> None:
        self._checkpoints.start_if_due()

    def wait_for_background(self, seconds: float) -> None:
        self._checkpoints.collect(seconds)

    def close(self) -> None:
        self._checkpoints.cancel()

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

    def explain(self) -> list[str]:
        return self._recall.explain()
