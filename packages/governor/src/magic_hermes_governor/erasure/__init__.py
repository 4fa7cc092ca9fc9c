"""Erase a text, a message or whole conversations, and every copy that we made of them."""

from . import pruning
from .by_ref import CarriedErasure, FactErasure, MessageErasure
from .by_text import TextErasure, allow
from .erasure import ErasedCopy, Erasure
from .ownership import Ownership
from .pruning import ConversationSummary, Pruning
from .quotations import HANDOFF_HEADING, cites
from .target import LEAST_CHARS, Target

__all__ = [
    "HANDOFF_HEADING",
    "LEAST_CHARS",
    "CarriedErasure",
    "ConversationSummary",
    "ErasedCopy",
    "Erasure",
    "FactErasure",
    "MessageErasure",
    "Ownership",
    "Pruning",
    "Target",
    "TextErasure",
    "allow",
    "cites",
    "pruning",
]
