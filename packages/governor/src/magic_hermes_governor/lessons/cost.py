"""Count what a run spends, and store it, since a run in the background has nobody to tell."""

from __future__ import annotations

import time
from dataclasses import asdict, dataclass, field

from ..errors import ToolError
from ..journal.database import Journal
from ..journal.state import Register
from ..model import Usage

DEFAULT_CAP = 100_000
LEAST_CAP = 10_000
"""What one call needs."""

_LAST = "cost of learning"


@dataclass
class Cost:
    cap: int
    started: float = field(default_factory=time.time)
    calls: int = 0
    input: int = 0
    output: int = 0
    is_estimate: bool = False
    error: str = ""
    """Why it ended early."""

    def __str__(self) -> str:
        calls = "1 call" if self.calls == 1 else f"{self.calls} calls"
        about = "about " if self.is_estimate else ""
        tokens = f"{about}{self.input:,} tokens in and {self.output:,} out"
        return f"{calls}, {tokens}, of a cap of {self.cap:,}"

    @property
    def left(self) -> int:
        return self.cap - self.input - self.output

    def add(self, reported: Usage | None, sent: int, received: int) -> None:
        """Count one call, by our estimates if the provider reported no usage."""
        self.calls += 1
        if reported and reported.prompt:
            sent, received = reported.prompt, reported.output
        else:
            self.is_estimate = True
        self.input += sent
        self.output += received

    def save(self, journal: Journal, scope: str) -> None:
        Register(journal, _LAST).write(scope, asdict(self))


def read_cap(typed: str) -> int:
    digits = typed.strip().lower().replace(",", "").replace("_", "")
    digits = f"{digits[:-1]}000" if digits.endswith("k") else digits
    if not (digits.isdecimal() and len(digits) < 16 and int(digits) >= LEAST_CAP):
        raise ToolError(f"the cap is a number of tokens, {LEAST_CAP:,} or more, such as 50k")
    return int(digits)


def last_cost(journal: Journal, scope: str) -> Cost | None:
    stored = Register(journal, _LAST).read().get(scope)
    return Cost(**stored) if stored else None
