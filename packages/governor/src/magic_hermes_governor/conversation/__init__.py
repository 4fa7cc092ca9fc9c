"""Bounded context, search, notes and memory with nothing but the journal."""

from .embedded import EmbeddedBackends

__all__ = ["EmbeddedBackends"]
