"""What happened in a conversation: what was said and replied, and what was run and changed."""

from .steps import paths_in

__all__ = ["paths_in"]
