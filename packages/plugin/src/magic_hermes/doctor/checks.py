"""Run doctor's checks at once, and answer on time whatever they do."""

from __future__ import annotations

import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Literal, NamedTuple

Status = Literal["PASS", "WARN", "FAIL", "INFO"]
_LIFT = "Run `magic-hermes doctor --full-integrity`, which has no time limit."


class CheckResult(NamedTuple):
    """One row of doctor's report."""

    id: str
    status: Status
    finding: str
    fix: str = ""

    @property
    def message(self) -> str:
        text = f"{self.finding.rstrip('.')}. Fix: {self.fix}" if self.fix else self.finding
        return " ".join(text.splitlines())


Rows = Iterator[CheckResult]


def format_size(count: int) -> str:
    for unit, scale in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if count >= scale:
            return f"{count / scale:.1f} {unit}"
    return f"{count} B"


def database_size(path: Path) -> str:
    """Return a database's size with its write-ahead log, which can hold most of it."""
    parts = (path, Path(f"{path.resolve()}-wal"))
    return format_size(sum(part.stat().st_size for part in parts if part.exists()))


class Clock:
    """The time limit. A check ends its own waits early, so that it can clean up in time."""

    def __init__(self, seconds: float | None) -> None:
        self._seconds, self._start = seconds, time.monotonic()

    def until(self, share: float = 0.9) -> float | None:
        """Return the seconds left until `share` of the limit is gone, or None without a limit."""
        if self._seconds is None:
            return None
        return max(self._start + self._seconds * share - time.monotonic(), 0.01)


def out_of_time(id: str) -> CheckResult:
    return CheckResult(id, "WARN", "This check ran out of time.", _LIFT)


def run_checks(checks: Mapping[str, Callable[[], Rows]], clock: Clock) -> Rows:
    """Yield the rows in the order of the checks. A late check keeps the rows that it found."""
    threads = [_CheckThread(name, check) for name, check in checks.items()]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(clock.until(1))
        is_late = thread.is_alive()
        yield from thread.rows.copy()
        if is_late:
            yield out_of_time(thread.name)


class _CheckThread(threading.Thread):
    def __init__(self, name: str, check: Callable[[], Rows]) -> None:
        super().__init__(name=name, daemon=True)  # A stuck read must not delay the exit.
        self._check = check
        self.rows: list[CheckResult] = []

    def run(self) -> None:
        try:
            for row in self._check():
                self.rows.append(row)
        except subprocess.TimeoutExpired:
            self.rows.append(out_of_time(self.name))
        except Exception as error:  # noqa: BLE001 - one check must not cost the monitor the others
            finding = f"This could not be checked: {type(error).__name__}: {error}"
            self.rows.append(
                CheckResult(self.name, "WARN", finding, "Remove that cause, or report it.")
            )
