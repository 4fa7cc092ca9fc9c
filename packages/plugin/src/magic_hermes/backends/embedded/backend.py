"""The embedded backend sends history as it is, and leaves all shrinking to the governor."""

from __future__ import annotations

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

from magic_hermes_governor.fitting.governor import Draft

from ...scope import Scope
from ..arguments import Arguments
from ..protocol import Backend, Binding, CommandOutput, Request, ToolError
from . import history_tools, memory_tools
from .schemas import SCHEMAS
from .standing import standing_text

_TOOLS = {
    "ctx_search": history_tools.ctx_search,
    "ctx_expand": history_tools.ctx_expand,
    "ctx_reduce": history_tools.ctx_reduce,
    "ctx_note": memory_tools.ctx_note,
    "ctx_memory": memory_tools.ctx_memory,
}


class EmbeddedBackends:
    name = "embedded"

    def tool_schemas(self, scope: Scope) -> list[dict[str, Any]]:
        return deepcopy(SCHEMAS)

    def commands(self) -> dict[str, str]:
        return {}

    def open(self, binding: Binding) -> Backend:
        return EmbeddedBackend(binding)


class EmbeddedBackend(Backend):
    def __init__(self, binding: Binding) -> None:
        self._binding = binding

    def render(self, request: Request) -> Draft:
        items = request.history.items(after=self._binding.governor.needs_after)
        standing = standing_text(self._binding, has_tools=request.has_tools)
        return Draft(request.system, items, standing)

    def call_tool(self, name: str, arguments: Mapping[str, Any]) -> str:
        if name not in _TOOLS:
            raise ToolError(f"there is no tool {name}; there are {', '.join(_TOOLS)}")
        return _TOOLS[name](self._binding, Arguments(arguments))

    def run_command(self, name: str, arguments: str) -> CommandOutput:
        if name == "ctx-status":
            return CommandOutput("")
        if name == "ctx-flush":
            self._binding.governor.request_fold("flush")
            return CommandOutput("The next request folds everything but the newest messages.")
        return CommandOutput(f"/{name} needs Magic Context; `magic-hermes doctor` says more.")

    def compact(self) -> None:
        self._binding.governor.request_fold("compress")
