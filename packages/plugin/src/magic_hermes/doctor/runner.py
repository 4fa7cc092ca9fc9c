"""Run every check at once, and answer on time whatever they do."""

from __future__ import annotations

import subprocess
import threading
import time
from collections.abc import Callable, Mapping

from .results import CheckResult, Rows

_LIFT = "Run `magic-hermes doctor --full-integrity`, which has no time limit."


class Clock:
    """A check's own waits end early, so that it can stop its children and clean up in time."""

    def __init__(self, seconds: float | None) -> None:
        self._seconds, self._start = seconds, time.monotonic()

    def until(self, share: float = 0.9) -> float | None:
        """The seconds left until `share` of the limit has gone. None if there is no limit."""
        if self._seconds is None:
            return None
        return max(self._start + self._seconds * share - time.monotonic(), 0.01)


def out_of_time(id: str) -> CheckResult:
    return CheckResult(id, "WARN", "This check ran out of time.", _LIFT)


def run_checks(checks: Mapping[str, Callable[[], Rows]], clock: Clock) -> Rows:
    """In the order given. A check that does not end keeps the rows that it had found."""
    jobs = [_Job(name, check) for name, check in checks.items()]
    for job in jobs:
        job.start()
    for job in jobs:
        job.join(clock.until(1))
        is_late = job.is_alive()
        yield from job.rows.copy()
        if is_late:
            yield out_of_time(job.name)


class _Job(threading.Thread):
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
