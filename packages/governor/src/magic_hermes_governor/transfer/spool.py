"""Lists that are kept in a temporary file, so that an import of any size needs little memory."""

from __future__ import annotations

import pickle
import tempfile
from collections.abc import Iterable, Iterator
from typing import IO, Generic, TypeVar

T = TypeVar("T")

_BATCH_BYTES = 1 << 18


def spool_file() -> IO[bytes]:
    """Private, nameless, and shared by any number of spools."""
    return tempfile.SpooledTemporaryFile(max_size=8 << 20)


class Spool(Generic[T]):
    def __init__(self, file: IO[bytes], items: Iterable[T]) -> None:
        self._file = file
        self._batches: list[int] = []
        self._count = 0
        batch: list[bytes] = []
        size = 0
        for item in items:
            batch.append(pickle.dumps(item))
            size += len(batch[-1])
            if size > _BATCH_BYTES:
                self._store(batch)
                batch, size = [], 0
        self._store(batch)

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[T]:
        for offset in self._batches:
            self._file.seek(offset)
            yield from map(pickle.loads, pickle.load(self._file))

    def _store(self, batch: list[bytes]) -> None:
        self._batches.append(self._file.seek(0, 2))
        pickle.dump(batch, self._file)
        self._count += len(batch)
