"""One model's vectors: making them, and finding those that are near a query's."""

from __future__ import annotations

import threading
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...errors import ModelUnavailable
from ...journal.database import Journal
from ...model import Embedder
from ...secrets.redaction import mask
from ...text import storable
from .. import vectors
from ..vectors import Piece

Vector = NDArray[np.float32]

_ROWS_AT_ONCE = 20_000
_WORD_BYTES = 8
# Some models give any two texts a cosine of 0.7. What these have in common is the model's zero.
_UNRELATED = (
    "The train to the coast leaves at half past six.",
    "Could you rename that function and run the tests again?",
    "My sister has taken up pottery.",
    "How much flour goes into the dough?",
    "Interest rates rose for the third time.",
    "It rained all night, and the cellar is flooded.",
)
_SECOND_IN_RUSSIAN = "Можешь переименовать эту функцию и снова запустить тесты?"
_SAME_IN_TRANSLATION = 0.5


class Nearness(NamedTuple):
    similarity: float
    """About 0 for unrelated texts and 1 for equal ones, whichever the model."""
    start: int
    """Of the message's nearest piece."""


class VectorSpace:
    def __init__(self, embedder: Embedder) -> None:
        self.name, self._embedder = embedder.name, embedder
        self._dimensions = 0
        probes = self.embed(_UNRELATED)
        self._dimensions = probes.shape[1]
        self._zero = float((probes @ probes.T)[np.triu_indices(len(probes), 1)].mean())
        if self._zero > 0.99:
            raise ModelUnavailable(f"{self.name} gives every text the same vector")
        translated = self.similarity(probes[1], self.embed([_SECOND_IN_RUSSIAN])[0])
        self.is_multilingual = translated > _SAME_IN_TRANSLATION
        self._centre = probes.mean(axis=0) * max(self._zero, 0)
        self._signs = _Signs(None, 0)
        self._lock = threading.Lock()

    def embed(self, texts: Sequence[str], *, urgent: bool = False) -> Vector:
        """Return a row of length 1 for each text. No model is shown a secret."""
        rows = self._embedder.embed([storable(mask(text)) for text in texts], urgent=urgent)
        lengths = {len(row) for row in rows} | ({self._dimensions} - {0})
        if len(lengths) != 1 or 0 in lengths:
            raise ModelUnavailable(f"{self.name} gives vectors of uneven length")
        made = np.nan_to_num(np.array(rows, dtype=np.float32))
        return _unit(made)

    def piece(self, start: int, vector: Vector) -> Piece:
        scaled = np.round(vector * (127 / (np.abs(vector).max() or 1))).astype(np.int8)
        return Piece(start, self._packed(vector), scaled.tobytes())

    def similarity(self, query: Vector, other: Vector) -> float:
        return (float(query @ other) - self._zero) / (1 - self._zero)

    def nearness(self, journal: Journal, query: Vector, ids: Iterable[int]) -> dict[int, Nearness]:
        """Compare the query with those of these messages that have vectors."""
        rows = [row for row in vectors.of_messages(journal, ids) if len(row[2]) == len(query)]
        stored = np.frombuffer(b"".join(row[2] for row in rows), np.int8).reshape(-1, len(query))
        similarities = (_unit(stored.astype(np.float32)) @ query - self._zero) / (1 - self._zero)
        best_last = np.argsort(similarities).tolist()
        return {rows[at][0]: Nearness(float(similarities[at]), rows[at][1]) for at in best_last}

    def roughly_nearest(
        self, journal: Journal, query: Vector, among: Collection[int] | None, count: int
    ) -> list[int]:
        """Return the ids of the messages whose vectors share most signs with the query."""
        ids, signs = self.signs_of(journal)
        if among is not None:
            ours = np.isin(ids, np.fromiter(among, np.int64, len(among)))
            ids, signs = ids[ours], signs[:, ours]
        wanted = np.frombuffer(self._packed(query), np.uint64)
        distances = np.zeros(len(ids), np.uint16)
        for word, bits in zip(wanted, signs, strict=True):
            distances += np.bitwise_count(bits ^ word)
        return list(dict.fromkeys(ids[np.argsort(distances, kind="stable")[:count]].tolist()))

    def signs_of(self, journal: Journal) -> tuple[NDArray[np.int64], NDArray[np.uint64]]:
        """Return every vector's message and signs. Those of deleted vectors linger harmlessly."""
        generation = vectors.generation(journal, self.name)
        with self._lock:
            if self._signs.generation != generation or generation is None:
                self._signs = _Signs(generation, len(self._packed(self._centre)))
            if generation is not None:
                self._signs.catch_up(journal)
            return self._signs.messages, self._signs.bits

    def _packed(self, vector: Vector) -> bytes:
        bits = np.packbits(vector > self._centre).tobytes()
        return bits + bytes(-len(bits) % _WORD_BYTES)


class _Signs:
    """Keeps a bit for each dimension of each vector: 56 bytes for MiniLM, against 1,536."""

    def __init__(self, generation: int | None, size: int) -> None:
        self.generation, self._size, self._last_id = generation, size, 0
        self.messages: NDArray[np.int64] = np.zeros(0, np.int64)
        self.bits: NDArray[np.uint64] = np.zeros((size // _WORD_BYTES, 0), np.uint64)
        """A column for each vector, so that a comparison reads whole rows."""

    def catch_up(self, journal: Journal) -> None:
        while rows := vectors.signs_after(journal, self._last_id, _ROWS_AT_ONCE):
            self._last_id = rows[-1][0]
            rows = [row for row in rows if len(row[2]) == self._size]
            bits = np.frombuffer(b"".join(row[2] for row in rows), np.uint64)
            self.bits = np.hstack([self.bits, bits.reshape(-1, len(self.bits)).T.copy()])
            self.messages = np.concatenate(
                [self.messages, np.array([r[1] for r in rows], np.int64)]
            )


def _unit(rows: Vector) -> Vector:
    unit: Vector = rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-9)
    return unit
