"""What a conversation costs, in tokens at the full price."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from ..provider import Request

CACHED_PRICE = 0.1


class Cost(NamedTuple):
    uncached: int
    cached: int
    """Already at its lower price."""
    auxiliary: int

    @property
    def total(self) -> int:
        return sum(self)


def cost_of(requests: Iterable[Request], auxiliary: Iterable[Request]) -> Cost:
    paid = [request for request in requests if not request.rejection]
    return Cost(
        sum(request.tokens - request.cached for request in paid),
        round(sum(request.cached for request in paid) * CACHED_PRICE),
        sum(request.tokens for request in auxiliary),
    )
