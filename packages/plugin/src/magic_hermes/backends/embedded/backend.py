"""The embedded backend sends history as it is, and leaves all shrinking to the governor."""

from __future__ import annotations

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

from magic_hermes_governor.fitting.governor import Draft, Fitted

from ...model import Usage
from ..arguments import Arguments
from ..protocol import Backend, Binding, Request, ToolError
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

    def tool_schemas(self) -> list[dict[str, Any]]:
        return deepcopy(SCHEMAS)

    def open(self, binding: Binding) -> Backend:
        return EmbeddedBackend(binding)


class EmbeddedBackend:
    def __init__(self, binding: Binding) -> None:
        self._binding = binding

    def render(self, request: Request) -> Draft:
        items = request.history.items(after=self._binding.governor.needs_after)
        standing = standing_text(self._binding, has_tools=request.has_tools)
        return Draft(request.system, items, standing)

    def observe_response(self, sent: Fitted, usage: Usage) -> None:
        """The governor has already learned what there is to learn."""

    def observe_turn_end(self) -> None:
        """Nothing runs in the background."""

    def call_tool(self, name: str, arguments: Mapping[str, Any]) -> str:
        if name not in _TOOLS:
            raise ToolError(f"there is no tool {name}; there are {', '.join(_TOOLS)}")
        return _TOOLS[name](self._binding, Arguments(arguments))

    def run_command(self, name: str, arguments: str) -> str:
        if name == "ctx-status":
            return ""
        if name == "ctx-flush":
            self._binding.governor.request_fold("flush")
            return "The next request folds everything but the newest messages."
        return f"/{name} needs Magic Context. `magic-hermes doctor` says how to get it."

    def compact(self) -> None:
        self._binding.governor.request_fold("compress")

    def close(self) -> None:
        """Nothing is held."""
