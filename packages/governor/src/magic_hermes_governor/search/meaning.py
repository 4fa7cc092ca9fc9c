"""Offer search by meaning when a model is there, and never let it fail a search."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from itertools import islice
from typing import TYPE_CHECKING

from ..errors import JournalCorrupt, ModelUnavailable
from ..journal import index
from ..journal.database import Journal
from ..journal.records import unpack
from ..language.words import SENTENCE_BREAK
from ..model import Embedder
from ..secrets.redaction import mask
from . import vectors
from .query import Query

if TYPE_CHECKING:
    from .semantic.space import Nearness, Vector, VectorSpace

PIECE_CHARS = 500
_MOST_PIECES = 24
_MASKED_CHARS = PIECE_CHARS * _MOST_PIECES + 8_000
_BATCH = 16
_RETRY_SECONDS = 60
_FACTS_KEPT = 4_096
_FACTS_AWAITED = 200
_NO_EXTRA = 'its libraries are missing; install "magic-hermes[semantic]"'


class Meaning:
    """Holds the model. With `waits`, a search loads it; otherwise only the indexer does."""

    def __init__(self, load: Callable[[], Embedder], *, waits: bool) -> None:
        self.problem = ""
        self._load, self._waits = load, waits
        self._space: VectorSpace | None = None
        self._retry_at = 0.0
        self._loading = threading.Lock()
        self._facts: dict[str, Vector] = {}
        self._wanted_facts: list[str] = []

    @property
    def space(self) -> VectorSpace | None:
        return self.load() if self._waits else None if self.problem else self._space

    def load(self) -> VectorSpace | None:
        """Load the model. After a failure, it is tried again a minute later."""
        with self._loading:
            if (self._space is None or self.problem) and time.monotonic() >= self._retry_at:
                try:
                    from .semantic.space import VectorSpace

                    self._space, self.problem = VectorSpace(self._load()), ""
                except ImportError:
                    self._fail(_NO_EXTRA)
                except ModelUnavailable as error:
                    self._fail(str(error))
            return None if self.problem else self._space

    def compare(self, journal: Journal, query: Query, text: str) -> Comparison | None:
        """Embed `text`, which is the query as the model should read it."""
        space = self.space
        # To an English model, any two Russian sentences are much the same.
        if space is None or not (query.may_be_english or space.is_multilingual):
            return None
        try:
            return Comparison(self, space, journal, space.embed([text], urgent=True)[0])
        except ModelUnavailable as error:
            self._fail(str(error))
            return None

    def embed_messages(self, journal: Journal) -> Iterator[int]:
        """Embed the waiting messages, newest first, and yield the size of each saved batch."""
        if (space := self.load()) is None:
            return
        waiting = vectors.waiting(journal)
        for start in range(0, len(waiting), _BATCH):
            batch = waiting[start : start + _BATCH]
            bodies = vectors.bodies(journal, batch)
            pieces = {message_id: _pieces(body) for message_id, body in bodies.items()}
            texts = [text for each in pieces.values() for _, text in each]
            try:
                made = iter(space.embed(texts) if texts else ())
            except ModelUnavailable as error:
                return self._fail(str(error))
            rows = [
                (message_id, bodies[message_id], [space.piece(at, next(made)) for at, _ in each])
                for message_id, each in pieces.items()
            ]
            if not vectors.save(journal, space.name, rows):
                return
            yield len(batch)

    def fact_vectors(self, texts: Sequence[str]) -> list[Vector | None]:
        """Return the facts' vectors. They stay in memory, so a forgotten fact leaves no trace."""
        self._wanted_facts = [text for text in texts[:_FACTS_KEPT] if text not in self._facts]
        if self._waits:
            for _ in islice(self.embed_facts(), _FACTS_AWAITED // _BATCH):
                pass
        return [self._facts.get(text) for text in texts]

    def embed_facts(self) -> Iterator[int]:
        wanted, self._wanted_facts = self._wanted_facts, []
        if len(self._facts) > 2 * _FACTS_KEPT:
            self._facts = {}
        for start in range(0, len(wanted), _BATCH):
            batch = wanted[start : start + _BATCH]
            if (space := self.load()) is None:
                return
            try:
                self._facts.update(zip(batch, space.embed(batch), strict=True))
            except ModelUnavailable as error:
                return self._fail(str(error))
            yield len(batch)

    def _fail(self, problem: str) -> None:
        self.problem, self._retry_at = problem, time.monotonic() + _RETRY_SECONDS


class Comparison:
    """Compares one query's vector with those of messages and facts."""

    def __init__(
        self, meaning: Meaning, space: VectorSpace, journal: Journal, query: Vector
    ) -> None:
        self._meaning, self._space, self._journal, self._query = meaning, space, journal, query
        self._has_vectors = vectors.generation(journal, space.name) is not None
        self._rough: dict[tuple[frozenset[int] | None, int], list[int]] = {}
        self._known: dict[int, Nearness] = {}

    def roughly_nearest(self, among: frozenset[int] | None, count: int) -> list[int]:
        if (among, count) not in self._rough:
            found = self._space.roughly_nearest(self._journal, self._query, among, count)
            self._rough[among, count] = found
        return self._rough[among, count]

    def of_messages(self, ids: Iterable[int]) -> dict[int, Nearness]:
        wanted = set(ids)
        if self._has_vectors and (new := wanted - self._known.keys()):
            self._known |= self._space.nearness(self._journal, self._query, new)
        return {each: self._known[each] for each in wanted & self._known.keys()}

    def of_facts(self, texts: Sequence[str]) -> list[float | None]:
        return [
            None if vector is None else self._space.similarity(self._query, vector)
            for vector in self._meaning.fact_vectors(texts)
        ]


def _pieces(body: bytes) -> list[tuple[int, str]]:
    """Split a message into pieces of a few sentences, as a vector says little of a long text."""
    try:
        text = mask(index.said(unpack(body))[:_MASKED_CHARS])
    except JournalCorrupt:
        return []
    found: list[tuple[int, str]] = []
    start = 0
    while start < len(text) and len(found) < _MOST_PIECES:
        end = start + PIECE_CHARS
        if end < len(text):
            breaks = SENTENCE_BREAK.finditer(text, start + PIECE_CHARS // 2, end)
            end = max((each.end() for each in breaks), default=end)
        if text[start:end].strip():
            found.append((start, text[start:end]))
        start = end
    return found


@dataclass(frozen=True)
class SearchOptions:
    """Holds what a profile brings to every search in it."""

    zone: tzinfo | None = None
    """The user's, for "yesterday" and for the dates of hits. None is the machine's."""
    meaning: Meaning | None = None

    def unembedded(self, journal: Journal) -> int:
        """Count the messages that a working model has yet to read."""
        space = self.meaning and self.meaning.space
        done, total = vectors.progress(journal, space.name) if space else (0, 0)
        return total - done

    def progress(self, journal: Journal) -> str:
        """Describe in one line what a search can use so far."""
        [(left,)] = journal.query("SELECT count(*) FROM reindexing")
        words = f"by words ({left:,} messages are still to be indexed anew)" if left else "by words"
        if self.meaning is None:
            return f"{words}; `magic-hermes install --semantic` adds meaning"
        if (space := self.meaning.space) is None:
            return f"{words}; not by meaning: {self.meaning.problem or 'the model is loading'}"
        done, total = vectors.progress(journal, space.name)
        return f"{words} and by meaning ({done:,} of {total:,} messages embedded)"
