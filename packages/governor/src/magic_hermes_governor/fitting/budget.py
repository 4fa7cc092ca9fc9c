"""How large a request may be, and what the provider has taught us about that."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from ..providers.limits import Budget

_TAIL_TOKENS = 6_000
_USUAL_HISTORY_TOKENS = 40_000
_REREAD_SHARE = 0.7  # of a target that the user set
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
    """The size that the user set, or else a usual one. The digest's parts are shares of it."""
    tail: int
    """The newest tokens, which a fold leaves as they are."""
    rereads: int
    """The size up to which a fold keeps what the model has had to fetch again."""
    crowded: int
    """The size at which a backend would make room by itself, if a fold can keep under that."""

    @classmethod
    def within(
        cls, budget: Budget, calibration: Calibration, fixed: int, crowded_at: int = 0
    ) -> Limits:
        limit = int((budget.window - budget.reply) / calibration.cautious_ratio) - fixed
        limit = min(limit, budget.ceiling or limit)
        if budget.target is None:
            target = _USUAL_HISTORY_TOKENS / calibration.ratio
        else:
            target = budget.target / calibration.ratio - fixed
        tail = _TAIL_TOKENS / calibration.ratio
        target = min(limit, max(int(target), 0))
        rereads = limit if budget.target is None else int(target * _REREAD_SHARE)
        crowded = max(int(crowded_at / calibration.cautious_ratio) - fixed, 0) or limit
        return cls(limit, target, int(tail * _SAFETY_MARGIN), rereads, crowded)
