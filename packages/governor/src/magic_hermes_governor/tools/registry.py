"""Find a tool by its name, and run it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..errors import NotFound, ToolError
from .expand import CTX_EXPAND
from .memory import CTX_MEMORY, CTX_NOTE
from .recap import CTX_RECAP
from .reduce import CTX_REDUCE
from .search import CTX_SEARCH
from .tool import Arguments, ToolContext

TOOLS = {
    tool.name: tool
    for tool in (CTX_SEARCH, CTX_EXPAND, CTX_REDUCE, CTX_NOTE, CTX_MEMORY, CTX_RECAP)
}


def call_tool(context: ToolContext, name: str, arguments: Mapping[str, Any]) -> str:
    if name not in TOOLS:
        raise ToolError(f"there is no tool {name}; there are {', '.join(TOOLS)}")
    try:
        return TOOLS[name].run(context, Arguments(arguments))
    except NotFound as error:
        raise ToolError(str(error)) from error
