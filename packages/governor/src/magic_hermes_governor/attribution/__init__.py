"""Who said each part of a message. A role cannot tell the user's word from a paste or a prompt."""

from .rules import respan
from .spans import Author, Kind, Span

__all__ = ["Author", "Kind", "Span", "respan"]
