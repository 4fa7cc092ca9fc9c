"""One line of doctor's answer."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

Status = Literal["PASS", "WARN", "FAIL", "INFO"]


class CheckResult(NamedTuple):
    id: str
    status: Status
    finding: str
    fix: str = ""

    @property
    def message(self) -> str:
        text = f"{self.finding.rstrip('.')}. Fix: {self.fix}" if self.fix else self.finding
        return " ".join(text.splitlines())


Rows = Iterator[CheckResult]


def size(count: int) -> str:
    for unit, scale in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if count >= scale:
            return f"{count / scale:.1f} {unit}"
    return f"{count} B"


def database_size(path: Path) -> str:
    """With its write-ahead log, which can hold most of it."""
    parts = (path, Path(f"{path.resolve()}-wal"))
    return size(sum(part.stat().st_size for part in parts if part.exists()))
