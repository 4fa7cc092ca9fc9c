"""The ctx_* tools: schema, arguments and handler together, over a ToolContext."""

from .expand import REF_PROPERTIES
from .memory import UNTIL_PROPERTY
from .reduce import fullness
from .registry import TOOLS, call_tool
from .search import MAX_HITS, PERIOD_PROPERTIES, elsewhere, find, later_note, period_of, show_hit
from .tool import Arguments, Tool, ToolContext

__all__ = [
    "MAX_HITS",
    "PERIOD_PROPERTIES",
    "REF_PROPERTIES",
    "TOOLS",
    "UNTIL_PROPERTY",
    "Arguments",
    "Tool",
    "ToolContext",
    "call_tool",
    "elsewhere",
    "find",
    "fullness",
    "later_note",
    "period_of",
    "show_hit",
]
