"""Decide when a fold pays, from the provider's prices and the state of its cache."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..message import Item
from ..model import Usage
from ..providers.limits import Budget
from ..tokens import message_tokens
from .budget import Limits

_CHECKPOINT_PRICE = 10_000  # a fold has one written ahead of it
# Where the cache soon expires, the next pause brings a free fold, which is worth waiting for.
_PATIENCE, _SHORT_LIFETIME = 3, 3_600
_MOST_FOLDABLE = 55_000  # tokens; a few large reads would otherwise be carried for long
_GAIN_WHEN_CROWDED = 18_000  # tokens; after a smaller one, it would soon be crowded again
_LEAST_GAIN = 3_000  # tokens
_WORTHWHILE_GAIN = 0.3  # of a target that the user set
SHORTEST_LIFETIME = 300  # seconds; a miss after a shorter pause has another cause


class FoldTiming:
    """Judges a history as it would be sent. Its last fold was made at the ordinal `since`."""

    def __init__(
        self, shown: Sequence[Item], limits: Limits, budget: Budget, since: int, *, is_cold: bool
    ) -> None:
        self._shown, self.limits, self._budget, self._since = shown, limits, budget, since
        self._sizes = [message_tokens(item.message) for item in shown]
        self.tokens = sum(self._sizes)
        self.tail = sum(self._sizes[tail_start(shown, limits.tail) :])
        self.is_cold = is_cold and budget.target is None

    def cause(self, rest: int) -> str:
        """Say why a fold that leaves `rest` tokens is due now. It is empty if none is."""
        limits, gain = self.limits, self.tokens - rest
        if self.tokens > limits.limit:
            return "window"
        if self._budget.target is not None:
            is_worthwhile = gain >= max(limits.target, limits.tail) * _WORTHWHILE_GAIN
            return "target" if is_worthwhile and self.tokens > limits.target else ""
        if gain < _LEAST_GAIN:
            return ""
        return "pause" if self.is_cold else "target" if self.progress(rest) >= 1 else ""

    def progress(self, rest: int) -> float:
        """Return how near such a fold is. It comes at 1."""
        if self._budget.target is not None:
            return self.tokens / max(self.limits.target, 1)
        foldable = (self.tokens - rest) / _MOST_FOLDABLE
        fullest = min(max(self.limits.crowded, rest + _GAIN_WHEN_CROWDED), self.limits.limit)
        return max(self._rent(rest), foldable, self.tokens / max(fullest, 1))

    def _rent(self, rest: int) -> float:
        """Return what carrying the foldable part has cost, as a share of what a fold would cost.

        This is the rent-or-buy rule. Each request has paid to read all that is above the rest from
        the cache. A fold pays once, to write the rest to the cache again.
        """
        carried = foldable = max(self.tokens - rest, 0)
        for item, tokens in zip(reversed(self._shown), reversed(self._sizes), strict=True):
            foldable -= tokens
            if foldable <= 0 or 0 < item.position <= self._since:
                break
            if item.message.role == "assistant":
                carried += foldable
        prices = self._budget.prices
        price = rest * max(prices.write - prices.read, 0) + _CHECKPOINT_PRICE
        patience = _PATIENCE if prices.lifetime <= _SHORT_LIFETIME else 1
        return carried * prices.read / (price * patience)


def tail_start(items: Sequence[Item], tokens: int) -> int:
    """Return the index of the latest step or prompt from which at least these tokens follow."""
    start = len(items)
    for at in reversed(range(len(items))):
        if not items[at].position:
            break
        tokens -= message_tokens(items[at].message)
        if items[at].message.role != "tool":
            start = at
            if tokens <= 0:
                break
    return start


@dataclass(frozen=True)
class CacheState:
    """When the provider's cache was last used, and what its usage has shown of its lifetime."""

    model: str = ""
    used_at: float = 0
    prompt: int = 0
    """The size of the last request."""
    reports_reads: bool = False
    survived: float = 0
    """The longest pause after which the cache was still there."""
    expired: float = 0
    """The shortest pause after which it was gone, or 0."""

    @classmethod
    def restore(cls, stored: Mapping[str, Any], model: str) -> CacheState:
        return cls(**stored) if stored.get("model") == model else cls(model)

    def is_cold(self, budget: Budget) -> bool:
        pause = budget.now - self.used_at if self.used_at else 0
        return 0 < self.expired <= pause or pause > max(budget.prices.lifetime, self.survived)

    def after_usage(self, budget: Budget, usage: Usage, *, extends_last: bool) -> CacheState:
        """Learn from an answer. After a fold, only the system prompt can have been cached."""
        pause, survived, expired = budget.now - self.used_at, self.survived, self.expired
        if self.used_at and pause >= SHORTEST_LIFETIME:
            if usage.cache_read > (self.prompt / 2 if extends_last else 0):
                survived = max(survived, pause)
                # Another conversation may have kept the system prompt alive.
                is_certain = extends_last or pause <= budget.prices.lifetime
                expired = 0 if is_certain and expired <= pause else expired
            elif extends_last and self.reports_reads and usage.prompt:
                expired = min(expired or pause, pause)
                survived = 0 if survived >= pause else survived
        reports_reads = self.reports_reads or usage.cache_read > 0
        return CacheState(self.model, budget.now, usage.prompt, reports_reads, survived, expired)
