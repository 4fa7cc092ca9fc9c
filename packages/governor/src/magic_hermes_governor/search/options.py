"""What a profile brings to every search in it."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import tzinfo

from ..journal.database import Journal
from . import reindex, vectors
from .meaning import Meaning


@dataclass(frozen=True)
class SearchOptions:
    zone: tzinfo | None = None
    """The user's, for "yesterday" and for the dates of hits. None is the machine's."""
    meaning: Meaning | None = None

    def unembedded(self, journal: Journal) -> int:
        """How many messages a working model has yet to read."""
        space = self.meaning and self.meaning.space
        done, total = vectors.progress(journal, space.name) if space else (0, 0)
        return total - done

    def progress(self, journal: Journal) -> str:
        """One line on what a search can use by now."""
        left = reindex.waiting(journal)
        words = (
            f"by words (word forms are still to come for {left:,} messages)" if left else "by words"
        )
        if self.meaning is None:
            return f"{words}; `magic-hermes install --semantic` adds meaning"
        if (space := self.meaning.space) is None:
            return f"{words}; not by meaning: {self.meaning.problem or 'the model is loading'}"
        done, total = vectors.progress(journal, space.name)
        return f"{words} and by meaning ({done:,} of {total:,} messages embedded)"
