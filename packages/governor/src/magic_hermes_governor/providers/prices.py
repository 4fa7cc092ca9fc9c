"""What a provider charges, how long it keeps a prompt cached, and where a bill's money went.

Amounts are in input tokens at the list price, so that they compare across models.
"""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass, field

from ..model import Usage

_MINUTE, _HOUR = 60, 3_600
_GPT_VERSION = re.compile(r"\bgpt-(\d+)(?:\.(\d+))?")

BILL_PARTS = {
    "history": "history read from the cache",
    "prompt": "system prompt and tools",
    "input": "new input",
    "output": "output",
    "folds": "rewrites after a fold",
    "uncached": "history that was not cached, as after a pause",
    "background": "summaries and checkpoints",
    "misses": "re-reads",
}


@dataclass(frozen=True)
class Prices:
    """The price of one token of each kind. The defaults are for a provider that we do not know."""

    write: float = 1.0
    read: float = 0.1
    output: float = 5.0
    lifetime: float = _HOUR
    """The seconds for which the cache outlasts its last use."""
    dollars: float = 0.0
    """The list price of a million input tokens, or 0 if it is unknown."""

    def of(self, usage: Usage) -> float:
        """Return the price of a call. What was neither read nor written is plain input."""
        plain = usage.prompt - usage.cache_read - usage.cache_write
        cached = usage.cache_read * self.read + usage.cache_write * self.write
        return plain + cached + usage.output * self.output


PRICE_LISTS = {
    "anthropic": Prices(1.25, 0.1, 5, 5 * _MINUTE),
    "anthropic-1h": Prices(2, 0.1, 5, _HOUR),
    "openai": Prices(1, 0.1, 6, 24 * _HOUR),
    "openai-5.6": Prices(1.25, 0.1, 6, 30 * _MINUTE),
}


def usual_prices(model: str, cache_ttl: str = "") -> Prices:
    """Return the prices of a model's family. `cache_ttl` is the lifetime that the host asks for."""
    if "claude" in model.lower():
        return PRICE_LISTS["anthropic-1h" if cache_ttl == "1h" else "anthropic"]
    if version := _GPT_VERSION.search(model.lower()):
        is_recent = (int(version[1]), int(version[2] or 0)) >= (5, 6)
        return PRICE_LISTS["openai-5.6" if is_recent else "openai"]
    return Prices()


@dataclass
class Bill:
    """The cost of a conversation's requests, by the names in `BILL_PARTS`. Add them in order."""

    parts: Counter[str] = field(default_factory=Counter)
    dollars: float = 0.0
    _last_prompt: int = 0

    @property
    def total(self) -> int:
        return self.parts.total()

    def add_request(self, prices: Prices, usage: Usage, fixed: int, *, folded: bool) -> None:
        """Charge a request whose first `fixed` tokens are the system prompt and the tools."""
        cached, fixed = usage.cache_read, min(fixed, usage.prompt)
        start = max(cached, fixed)
        repeated = max(min(self._last_prompt, usage.prompt), start)
        unread_prompt = start - cached
        self.add("prompt", prices, min(cached, fixed) * prices.read + unread_prompt * prices.write)
        self.add("history", prices, (start - fixed) * prices.read)
        again = "folds" if folded and cached else "uncached"
        self.add(again, prices, (repeated - start) * prices.write)
        self.add("input", prices, (usage.prompt - repeated) * prices.write)
        self.add("output", prices, usage.output * prices.output)
        self._last_prompt = usage.prompt

    def add_background(self, prices: Prices, usage: Usage) -> None:
        self.add("background", prices, prices.of(usage))

    def add(self, part: str, prices: Prices, amount: float) -> None:
        self.parts[part] += round(amount)
        self.dollars += amount * prices.dollars / 1e6
