"""Read a JSON Lines file that its agent may still be writing."""

from __future__ import annotations

import io
import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from ...errors import InvalidImport
from ..messages import read_time
from .session import ForeignSession, ImportedMessage, Json

MAX_LINE_BYTES = 30_000_000
_HEAD_BYTES = 1 << 16


def records(
    path: Path, skipped: Counter[str] | None = None, unwanted: re.Pattern[bytes] | None = None
) -> Iterator[tuple[int, Json]]:
    """Yield each record with its line's number. Lines that begin like `unwanted` are not parsed."""
    skipped = Counter() if skipped is None else skipped
    with _opened(path) as file:
        for number, line in enumerate(iter(lambda: file.readline(_HEAD_BYTES), b"")):
            is_wanted = not (unwanted and unwanted.match(line))
            if is_wanted and not line.endswith(b"\n"):
                line += file.readline(MAX_LINE_BYTES)
            if not is_wanted or len(line) > MAX_LINE_BYTES:
                skipped["oversized line"] += is_wanted
                while line and not line.endswith(b"\n"):
                    line = file.readline(_HEAD_BYTES)
            elif (record := _parsed(line)) is not None:
                yield number, record
            elif line.strip() and line.endswith(b"\n"):  # else the rest of it is yet to come
                skipped["damaged line"] += 1


def first_record(head: bytes) -> Json:
    return _parsed(head.lstrip().partition(b"\n")[0]) or {}


def session_in(
    path: Path,
    name: str,
    header: Json,
    messages: Callable[[Counter[str]], Iterator[ImportedMessage]],
) -> ForeignSession:
    facts, skipped = path.stat(), Counter[str]()
    return ForeignSession(
        name,
        str(header.get("cwd") or ""),
        read_time(header.get("timestamp")) or facts.st_mtime,
        lambda: messages(skipped),
        facts.st_mtime,
        f"{facts.st_size} {facts.st_mtime_ns}",
        skipped=skipped,
    )


def _parsed(line: bytes) -> Json | None:
    with suppress(ValueError, RecursionError):
        if isinstance(record := json.loads(line), dict):
            return record
    return None


@contextmanager
def _opened(path: Path) -> Iterator[IO[bytes]]:
    if path.suffix != ".zst":
        with path.open("rb", buffering=1 << 20) as file:
            yield file
        return
    import zstandard  # few imports need it

    try:
        with path.open("rb") as file:
            yield io.BufferedReader(
                zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
            )
    except zstandard.ZstdError as error:
        raise InvalidImport(f"it cannot be decompressed: {error}") from error
