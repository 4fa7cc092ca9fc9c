"""The five ctx_* tools: schema, arguments and handler together, over a ToolContext."""

from .arguments import Arguments
from .expand import REF_PROPERTIES
from .facts import masked_for_saving
from .reduce import fullness
from .registry import TOOLS, call_tool
from .search import MAX_HITS, PERIOD_PROPERTIES, elsewhere, find, period_of, show_hit
from .tool import Tool, ToolContext

__all__ = [
    "MAX_HITS",
    "PERIOD_PROPERTIES",
    "REF_PROPERTIES",
    "TOOLS",
    "Arguments",
    "Tool",
    "ToolContext",
    "call_tool",
    "elsewhere",
    "find",
    "fullness",
    "masked_for_saving",
    "period_of",
    "show_hit",
]
