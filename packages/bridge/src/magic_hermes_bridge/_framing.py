"""Frames are JSON objects, one to a line. No I/O here; host/framing.mjs is the other half."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress

from ._errors import FrameTooLarge
from ._files import Json

MAX_FRAME_BYTES = 64 * 1024 * 1024
BATCH_BYTES = 1024 * 1024
_MARK = b'{"bridge":1,'


def encode(frame: Json) -> bytes:
    line = _MARK + _dump(frame)[1:].encode() + b"\n"
    if len(line) > MAX_FRAME_BYTES:
        limit = MAX_FRAME_BYTES // 2**20
        raise FrameTooLarge(f"A message of {len(line):,} bytes is over the limit of {limit} MiB.")
    return line


def batches(items: Iterable[Json]) -> Iterator[list[Json]]:
    """Group items so that a long list crosses the pipe in frames of about a megabyte."""
    batch: list[Json] = []
    total = 0
    for item in items:
        size = len(_dump(item))
        if batch and total + size > BATCH_BYTES:
            yield batch
            batch, total = [], 0
        batch.append(item)
        total += size
    if batch:
        yield batch


class Decoder:
    """Yields the frames in a stream and skips all else: the sidecar's stdout is not ours alone."""

    def __init__(self, limit: int = MAX_FRAME_BYTES) -> None:
        self._limit = limit
        self._line = bytearray()
        self._overlong = False

    def feed(self, data: bytes) -> Iterator[Json]:
        *ends, rest = data.split(b"\n")
        for end in ends:
            self._extend(end)
            line, self._line, self._overlong = self._line, bytearray(), False
            if line.startswith(_MARK):
                with suppress(ValueError, RecursionError):
                    yield json.loads(line)
        self._extend(rest)

    def _extend(self, piece: bytes) -> None:
        self._overlong |= len(self._line) + len(piece) > self._limit
        if self._overlong:
            self._line.clear()
        else:
            self._line += piece


def _dump(value: Json) -> str:
    """Serialise a value as ASCII, so that lone surrogates survive."""
    try:
        return json.dumps(value, separators=(",", ":"), allow_nan=False)
    except ValueError:
        # Python reads NaN from a model's tool arguments; JavaScript does not.
        return _dump(json.loads(json.dumps(value), parse_constant=lambda _: None))
