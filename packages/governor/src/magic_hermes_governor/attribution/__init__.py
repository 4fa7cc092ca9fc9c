"""Tell who said each part of a message. A role cannot tell the user's words from a paste."""

from . import hermes
from .rules import attribute, respan
from .spans import Author, Kind, Span, own_words

__all__ = ["Author", "Kind", "Span", "attribute", "hermes", "own_words", "respan"]
