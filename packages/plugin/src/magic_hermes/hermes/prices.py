"""Look up what a model costs, in Hermes' own price list and settings."""

from __future__ import annotations

from dataclasses import replace
from functools import lru_cache
from typing import Any

from magic_hermes_governor.fail_open import failing_open
from magic_hermes_governor.model import ChatModel
from magic_hermes_governor.providers import Prices, usual_prices

from . import internals


def prices_of(model: ChatModel, agent: Any, *, may_look_up: bool) -> Prices:
    """Return a model's prices, or those of its family where Hermes lists none.

    The list may have to be downloaded. Hermes does that after an answer, so we look only then.
    """
    usual = usual_prices(model.name, internals.cache_ttl(agent))
    return _listed(model.name, model.provider, usual) if may_look_up else usual


@lru_cache(maxsize=32)
def _listed(name: str, provider: str, usual: Prices) -> Prices:
    with failing_open("looking up a model's prices"):
        from agent.usage_pricing import get_pricing_entry

        entry = get_pricing_entry(name, provider)
        if entry and (dollars := float(entry.input_cost_per_million or 0)) > 0:
            # Hermes lists the price of a write for five minutes, whatever it asks for.
            write = max(float(entry.cache_write_cost_per_million or 0) / dollars, usual.write)
            read = float(entry.cache_read_cost_per_million or 0) / dollars or usual.read
            output = float(entry.output_cost_per_million or 0) / dollars or usual.output
            return replace(usual, write=write, read=read, output=output, dollars=dollars)
    return usual
