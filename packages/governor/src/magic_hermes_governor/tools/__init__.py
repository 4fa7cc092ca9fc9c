"""The five ctx_* tools: schema, arguments and handler together, over a ToolContext."""

from .arguments import Arguments
from .expand import REF_PROPERTIES
from .facts import masking_notice
from .reduce import fullness
from .registry import call_tool
from .search import MAX_HITS, PERIOD_PROPERTIES, elsewhere, find, period_of, show_hit
from .tool import ToolContext

__all__ = [
    "MAX_HITS",
    "PERIOD_PROPERTIES",
    "REF_PROPERTIES",
    "Arguments",
    "ToolContext",
    "call_tool",
    "elsewhere",
    "find",
    "fullness",
    "masking_notice",
    "period_of",
    "show_hit",
]
