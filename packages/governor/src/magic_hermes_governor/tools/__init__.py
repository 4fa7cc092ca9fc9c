"""The five ctx_* tools: schema, arguments and handler together, over a ToolContext."""

from .arguments import Arguments
from .expand import REF_PROPERTIES
from .facts import masking_notice
from .registry import call_tool
from .search import MAX_HITS, show_hit, the_question
from .tool import ToolContext

__all__ = [
    "MAX_HITS",
    "REF_PROPERTIES",
    "Arguments",
    "ToolContext",
    "call_tool",
    "masking_notice",
    "show_hit",
    "the_question",
]
