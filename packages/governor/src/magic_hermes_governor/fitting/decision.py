"""Whether a request is folded, and how far. Every fold costs the provider's cache."""

from __future__ import annotations

from math import sqrt
from typing import NamedTuple

from ..errors import OverBudget
from ..providers.limits import Budget
from .budget import Limits
from .fold import Fold
from .planner import Planner

_WORTHWHILE_GAIN = 0.3  # of the target
_CACHE_PRICE = 0.1
_LONGEST_WAIT = 1.5  # times the threshold
_FULLEST_WAIT = 0.75  # of the limit


class FoldChoice(NamedTuple):
    cause: str
    """Empty if the request extends the one before it."""
    fold: Fold


def threshold(fold: Fold, limits: Limits, budget: Budget, *, managed: bool) -> int:
    """Return the size of history that starts a fold."""
    if managed:
        return limits.limit
    if budget.target is None:
        return min(limits.target + fold.digest.file_tokens, limits.limit)
    return limits.target


def is_worthwhile(gain: int, limits: Limits) -> bool:
    return gain >= max(limits.target, limits.tail) * _WORTHWHILE_GAIN


def _best_gain(rest: int, growth: float) -> float:
    """The gain at which rereading the rest at each fold, and carrying more between folds, cost
    least together. `growth` is what each request adds."""
    return sqrt(2 * (1 - _CACHE_PRICE) / _CACHE_PRICE * rest * growth)


def fold_further(
    so_far: FoldChoice, planner: Planner, limits: Limits, budget: Budget, *, thorough: bool
) -> FoldChoice:
    """Fold a request that is past its threshold, or whose fold was asked for."""
    tokens, mild = planner.size(so_far.fold), planner.outline(thorough=thorough)
    cause = so_far.cause or ("window" if tokens > limits.limit else "")
    gain = tokens - planner.size(mild)
    longest_wait = _LONGEST_WAIT * threshold(so_far.fold, limits, budget, managed=False)
    may_wait = budget.target is None and tokens < min(longest_wait, limits.limit * _FULLEST_WAIT)
    is_early = may_wait and gain < _best_gain(tokens - gain, planner.request_tokens)
    if not cause and (is_early or not is_worthwhile(gain, limits)):
        return so_far
    mild = planner.written(mild)
    if planner.size(mild) <= limits.limit or budget.mode == "soft_warn":
        return FoldChoice(cause or "target", mild)
    if budget.mode != "fail_closed":
        return FoldChoice(cause or "window", planner.at_any_cost())
    fold = planner.written(planner.outline(thorough=True))
    if (needed := planner.size(fold)) > limits.limit:
        raise OverBudget(
            f"the current turn and the newest messages need about {needed:,} tokens,"
            f" and the window has room for {max(limits.limit, 0):,}"
        )
    return FoldChoice(cause or "window", fold)
