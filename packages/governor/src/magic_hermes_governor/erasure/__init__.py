"""Erase a text, a message or whole conversations, and every copy that we made of them."""

from . import erasure, pruning
from .erasure import ErasedCopy
from .pruning import Summary
from .quotations import cites
from .target import LEAST_CHARS, Target

__all__ = ["LEAST_CHARS", "ErasedCopy", "Summary", "Target", "cites", "erasure", "pruning"]
