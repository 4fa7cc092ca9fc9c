"""Add up what a conversation has cost, from the usage that the provider reported."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..journal.tables import Event
from ..model import Usage
from ..providers.prices import BILL_PARTS, Bill, Prices


def cost_of(requests: Sequence[Event], runs: Sequence[Event]) -> dict[str, Any]:
    """Price the requests and the background runs. `dollars` is None if no price is known."""
    bill = Bill()
    stored = [request.body.get("prices", {}) for request in requests]
    # The list price is looked up only after a process's first answer.
    listed = prices = Prices(**next((each for each in stored if each.get("dollars")), {}))
    for request, given in zip(requests, stored, strict=True):
        body, prices = request.body, Prices(**given)
        listed = prices if prices.dollars else listed
        usage = Usage(body["tokens"], body["cached"], output=body.get("output", 0))
        fixed = body["parts"]["system"] + body["parts"]["tools"]
        prices = listed if listed.dollars else prices
        bill.add_request(prices, usage, fixed, folded=body.get("folded", False))
    for run in runs:
        fresh, read, written, output = (
            int(run.body.get(name) or 0)
            for name in ("input", "cache_read", "cache_write", "output")
        )
        bill.add_background(prices, Usage(fresh + read + written, read, written, output))
    return {
        "requests": len(requests),
        "tokens": bill.total,
        "dollars": round(bill.dollars, 4) or None,
        "parts": {part: tokens for part, tokens in bill.parts.most_common() if tokens},
    }


def describe_total(cost: dict[str, Any]) -> str:
    total = f"as much as {cost['tokens']:,} input tokens at the full price"
    requests = f"{cost['requests']:,} request{'' if cost['requests'] == 1 else 's'}"
    dollars = f"about ${cost['dollars']:,.2f}, " if cost["dollars"] else ""
    return f"{dollars}{total}, in {requests}"


def describe_parts(cost: dict[str, Any]) -> str:
    shares = ((tokens / cost["tokens"], part) for part, tokens in cost["parts"].items())
    return "; ".join(f"{share:.0%} {BILL_PARTS[part]}" for share, part in shares if share >= 0.005)
