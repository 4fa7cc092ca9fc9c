"""Leave a failing model alone for longer and longer. Upstream would ask again at every request."""

from __future__ import annotations

import re
import threading
import time
from dataclasses import dataclass
from typing import NamedTuple

import magic_hermes_bridge as bridge

_PAUSE_SECONDS = (60, 300, 900, 3_600)
MAX_WASTED_TOKENS = 200_000
_PAUSE_PAST_THE_CAP = 86_400
_ANSWERS_PER_ROUND = 2  # a draft, and the repair that upstream asks for
_CHUNK = re.compile(r"^Messages (\d+)-\d+:", re.MULTILINE)
_REJECTION = re.compile(r"^Validation error: (.{1,200})", re.MULTILINE)


class Attempt(NamedTuple):
    route: str
    """The role and the model."""
    chunk: int
    """Where the historian's chunk starts. It is asked for the same one until an answer stands."""

    @classmethod
    def of(cls, request: bridge.ChildRequest, model: str) -> Attempt:
        starts = _CHUNK.findall(request.prompt) if request.role == "historian" else []
        return cls(f"{request.role} {model}", int(starts[-1]) if starts else 0)


@dataclass
class _Streak:
    chunk: int
    failures: int = 0
    answers: int = 0
    """Those since the last failure."""
    tokens: int = 0
    last_at: float = 0.0
    error: str = ""

    @property
    def pause(self) -> float:
        if self.answers or not self.failures:
            return 0
        if self.tokens >= MAX_WASTED_TOKENS:
            return _PAUSE_PAST_THE_CAP
        return _PAUSE_SECONDS[min(self.failures, len(_PAUSE_SECONDS)) - 1]


class Backoff:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._streaks: dict[str, _Streak] = {}

    def refusal(self, attempt: Attempt) -> str:
        """Return why no call may be made now, or an empty string."""
        with self._lock:
            streak = self._streaks.get(attempt.route)
        if streak is None or (attempt.chunk and attempt.chunk != streak.chunk and not streak.error):
            return ""
        if time.time() >= (until := streak.last_at + streak.pause):
            return ""
        when = time.strftime("%a %H:%M", time.localtime(until))
        return f"{streak.error or 'its answers were rejected'}; it is left alone until {when}"

    def record(self, attempt: Attempt, tokens: int, error: str | None, at: float) -> None:
        with self._lock:
            streak = self._streaks.pop(attempt.route, None)
            if not (error or attempt.chunk):
                return  # nothing tells us whether this answer will be of use
            if streak is None or streak.chunk != attempt.chunk:
                streak = _Streak(attempt.chunk)
            streak.answers, streak.tokens = streak.answers + 1, streak.tokens + tokens
            streak.last_at, streak.error = at, error or ""
            if error or streak.answers == _ANSWERS_PER_ROUND:
                streak.failures, streak.answers = streak.failures + 1, 0
            self._streaks[attempt.route] = streak


def rejection_in(prompt: str) -> str:
    """Return what upstream found wrong with the last answer, if this prompt asks for a repair."""
    found = _REJECTION.findall(prompt)
    return found[-1] if found else ""
