"""Bounded context, search, notes and memory with nothing but the journal."""

from .backend import EmbeddedBackends

__all__ = ["EmbeddedBackends"]
