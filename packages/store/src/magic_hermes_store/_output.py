"""Say a command's result to a person or to a program."""

import dataclasses
import json
import sys
from collections.abc import Sequence
from typing import TextIO

from ._errors import StoreError
from ._holders import Holder


class Output:
    """Prints lines at once, or collects fields for one JSON document, also after an error."""

    def __init__(self, as_json: bool) -> None:
        self._as_json = as_json
        self._fields: dict[str, object] = {}

    def say(self, *lines: str) -> None:
        for line in () if self._as_json else lines:
            _print(line, sys.stdout)

    def record(self, **fields: object) -> None:
        self._fields.update(fields)

    def finish(self, error: StoreError | None) -> None:
        if self._as_json:
            self.record(error=error and {"kind": error.kind, "message": str(error)})
            print(json.dumps(self._fields, indent=2, default=_plain))
        if error:
            _print(f"error: {error}", sys.stderr)


def holder_table(holders: Sequence[Holder]) -> list[str]:
    if not holders:
        return []
    rows = [("PID", "KIND", "NAME", "AGE", "BUILD", "BLOCKS", "EVIDENCE"), *map(_row, holders)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    table = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    spared = [holder for holder in holders if holder.spared_because]
    return table + [f"PID {h.pid} is never signalled: {h.spared_because}" for h in spared]


def duration(seconds: float) -> str:
    units = (("d", 86_400), ("h", 3600), ("min", 60))
    unit, size = next(((unit, size) for unit, size in units if seconds >= size), ("s", 1))
    return f"{max(0, int(seconds // size))} {unit}"


def megabytes(size: int) -> str:
    return f"{size / 1e6:,.1f} MB"


def _row(holder: Holder) -> tuple[str, ...]:
    return (
        str(holder.pid),
        holder.kind,
        holder.name,
        duration(holder.age_seconds),
        holder.build or ("since replaced" if holder.build_replaced else "unknown"),
        "yes" if holder.named_by_upstream else "no",
        ", ".join(holder.evidence).replace("_", " "),
    )


def _plain(value: object) -> object:
    is_record = dataclasses.is_dataclass(value)
    return vars(value) if is_record else str(value)


def _print(line: str, stream: TextIO) -> None:
    """Print a line in which no path or stored error can steer the terminal."""
    line = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in line)
    encoding = stream.encoding or "utf-8"
    print(line.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)
