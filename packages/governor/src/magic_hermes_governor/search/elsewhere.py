"""After a miss: in which other scopes the same reader would have had hits."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Sequence

from ..journal.visibility import Visibility
from .hit import Hit
from .options import SearchOptions
from .period import Period
from .results import search

_GOOD_MATCH = 0.6
_COUNTED = 30


def is_miss(hits: Sequence[Hit]) -> bool:
    """A word in common is not what was looked for."""
    return all(hit.relevance < _GOOD_MATCH for hit in hits)


def hits_elsewhere(
    visibility: Visibility, text: str, options: SearchOptions, period: Period
) -> Counter[str]:
    """How many good matches each other scope has, among the best few."""
    everywhere = visibility.everywhere()
    other_scope = "SELECT 1 FROM messages WHERE scope < ?1 OR scope > ?1 LIMIT 1"
    if everywhere == visibility or not visibility.journal.query(other_scope, [visibility.scope]):
        return Counter()
    by_words = SearchOptions(options.zone)
    hits = search(
        everywhere, text, limit=_COUNTED, sources=["message"], options=by_words, period=period
    )
    visible, parameters = visibility.condition()
    rows = visibility.journal.query(
        "SELECT scope FROM messages m WHERE ref IN (SELECT value FROM json_each(?))"
        f" AND NOT EXISTS (SELECT 1 FROM branches b WHERE b.message = m.id AND {visible})",
        [json.dumps([hit.ref for hit in hits if not is_miss([hit])]), *parameters],
    )
    return Counter(scope for (scope,) in rows)


def describe_elsewhere(counts: Counter[str]) -> str:
    places = ", ".join(f"{count} in {scope}" for scope, count in counts.most_common(5))
    return f"There are matches in other scopes: {places}. `magic-hermes search --all` shows them."
