"""Keep one conversation in the journal in step with the host's message list."""

from .history import History
from .transcript import Parent, Transcript

__all__ = [
    "History",
    "Parent",
    "Transcript",
]
