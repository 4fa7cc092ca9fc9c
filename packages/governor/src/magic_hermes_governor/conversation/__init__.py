"""Bounded context, search, notes and memory with nothing but the journal."""

from .embedded import EmbeddedFactory

__all__ = ["EmbeddedFactory"]
