"""How large a request may be, and what the provider has taught us about that."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from ..providers.limits import Budget

MIN_TAIL_TOKENS = 8_000
_TAIL_SHARE = 0.08
_HISTORY_SHARE = 0.22
_LEAST_HISTORY_TOKENS = 22_000  # with less above the tail, folds would come every other turn
_SAFETY_MARGIN = 1.04
_LEAST_TRUSTED_RATIO = 0.85  # the next message may be denser than all that came before


@dataclass(frozen=True)
class Calibration:
    model: str = ""
    ratio: float = 1.0
    """The provider's tokens for each estimated one."""

    @classmethod
    def restore(cls, stored: Mapping[str, Any], model: str) -> Calibration:
        return cls(model, stored["ratio"]) if stored.get("model") == model else cls(model)

    def after_usage(self, estimated: int, reported: int) -> Calibration:
        ratio = reported / max(estimated, 1)
        # Outside these bounds the provider reported nothing, or only a part of the prompt.
        return replace(self, ratio=round(ratio, 3)) if 0.3 < ratio < 5 else self

    @property
    def cautious_ratio(self) -> float:
        return max(self.ratio, _LEAST_TRUSTED_RATIO) * _SAFETY_MARGIN


@dataclass(frozen=True)
class Limits:
    """What the history of one request may take, in estimated tokens."""

    limit: int
    target: int
    tail: int

    @classmethod
    def within(cls, budget: Budget, calibration: Calibration, fixed: int) -> Limits:
        limit = int((budget.window - budget.reply) / calibration.cautious_ratio) - fixed
        limit = min(limit, budget.ceiling or limit)
        if budget.target is None:
            target = max(budget.window * _HISTORY_SHARE, _LEAST_HISTORY_TOKENS) / calibration.ratio
        else:
            target = budget.target / calibration.ratio - fixed
        tail = max(MIN_TAIL_TOKENS, budget.window * _TAIL_SHARE) / calibration.ratio
        return cls(limit, min(limit, max(int(target), 0)), int(tail * _SAFETY_MARGIN))
