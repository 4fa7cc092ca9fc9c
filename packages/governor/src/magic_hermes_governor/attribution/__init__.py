"""Tell who said each part of a message. A role cannot tell the user's words from a paste."""

from .rules import respan
from .spans import Author, Kind, Span

__all__ = ["Author", "Kind", "Span", "respan"]
