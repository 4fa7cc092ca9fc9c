"""The official Magic Context runtime, through the bridge. It decides; we translate."""

from .factory import MagicContextFactory

__all__ = ["MagicContextFactory"]
