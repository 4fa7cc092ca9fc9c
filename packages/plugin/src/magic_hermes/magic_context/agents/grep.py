"""Read text and search it. Also a script, since a runaway pattern can only be stopped by a kill."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

MAX_FILE_BYTES = 8 * 1024 * 1024
_LINE_CHARS = 300


def text_of(path: Path, errors: str = "replace") -> str:
    """Read a text file with LF line ends, or raise ValueError if it is not one."""
    if path.stat().st_size > MAX_FILE_BYTES or not path.is_file():
        raise ValueError(f"it is not a file of at most {MAX_FILE_BYTES:,} bytes")
    text = path.read_text("utf-8-sig", errors)
    if "\0" in text:
        raise ValueError("it is not UTF-8 text")
    return text


def lines_of(path: Path) -> list[str]:
    return text_of(path).removesuffix("\n").split("\n")


def _hits(pattern: re.Pattern[str], names: list[str], context: int) -> Iterator[str]:
    for name in names:
        with suppress(OSError, ValueError):
            lines = lines_of(Path(name))
            for at in (at for at, line in enumerate(lines) if pattern.search(line)):
                near = range(max(at - context, 0), min(at + context + 1, len(lines)))
                yield "\n".join(f"{name}:{n + 1}: {lines[n][:_LINE_CHARS]}" for n in near)


if __name__ == "__main__":
    expression, flags, files, around, limit = json.load(sys.stdin)
    json.dump(list(islice(_hits(re.compile(expression, flags), files, around), limit)), sys.stdout)
