"""What a profile brings to every search in it."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import tzinfo


@dataclass(frozen=True)
class SearchOptions:
    zone: tzinfo | None = None
    """The user's, for "yesterday" and for the dates of hits. None is the machine's."""
