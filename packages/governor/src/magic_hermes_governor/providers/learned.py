"""Limits that a provider's refusals have taught us. Each lapses, since it may have been wrong."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

Name = Literal["window", "reply", "ceiling", "images", "image_bytes", "roles", "thinking"]

# In answered requests. Trying a limit again costs one refused request, which is not billed.
_FIRST_TERM, _GROWTH, _LONGEST_TERM = 3, 16, 768


class _Limit(NamedTuple):
    value: int
    term: int
    left: int


@dataclass(frozen=True)
class LearnedLimits:
    route: str
    _limits: Mapping[str, _Limit]

    @classmethod
    def from_json(cls, stored: Mapping[str, Any], route: str) -> LearnedLimits:
        limits = stored["limits"] if stored.get("route") == route else {}
        return cls(route, {name: _Limit(*limit) for name, limit in limits.items()})

    def to_json(self) -> dict[str, Any]:
        return {"route": self.route, "limits": {k: list(v) for k, v in self._limits.items()}}

    def get(self, name: Name) -> int | None:
        limit = self._limits.get(name)
        return limit.value if limit and limit.left else None

    def stated(self, name: Name, value: int) -> LearnedLimits:
        return self._with(name, value, _LONGEST_TERM)

    def guessed(self, name: Name, value: int) -> LearnedLimits:
        """It holds longer each time that it proves needed. Refusals in a row count as one."""
        if (old := self._limits.get(name)) is None:
            return self._with(name, value, _FIRST_TERM)
        term = old.term * _GROWTH if old.left < old.term else old.term
        return self._with(name, value, min(term, _LONGEST_TERM))

    def after_answer(self) -> LearnedLimits:
        aged = {name: old._replace(left=max(old.left - 1, 0)) for name, old in self._limits.items()}
        return LearnedLimits(self.route, aged)

    def _with(self, name: Name, value: int, term: int) -> LearnedLimits:
        return LearnedLimits(self.route, {**self._limits, name: _Limit(value, term, term)})
