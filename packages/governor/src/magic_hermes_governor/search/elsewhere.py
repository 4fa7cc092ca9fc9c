"""After a miss: in which other scopes the same reader would have had hits."""

from __future__ import annotations

import json
from collections import Counter

from ..journal.messages import Messages
from ..language.periods import Period
from .facts import memories_elsewhere
from .hit import is_miss
from .options import SearchOptions
from .results import search

_COUNTED = 30


def hits_elsewhere(
    messages: Messages, text: str, options: SearchOptions, period: Period
) -> Counter[str]:
    """How many good matches each other scope has, among the best few."""
    everywhere, memories = messages.everywhere(), memories_elsewhere(messages)
    other_scope = "SELECT 1 FROM messages WHERE scope < ?1 OR scope > ?1 LIMIT 1"
    has_others = memories or messages.journal.query(other_scope, [messages.viewer.scope.key])
    if everywhere == messages or not has_others:
        return Counter()
    by_words = SearchOptions(options.zone)
    hits = search(everywhere, text, limit=_COUNTED, memories=(), options=by_words, period=period)
    refs = [hit.ref for hit in hits if not is_miss([hit])]
    visible, parameters = messages.condition()
    rows = messages.journal.query(
        "SELECT scope FROM messages m WHERE ref IN (SELECT value FROM json_each(?))"
        f" AND NOT EXISTS (SELECT 1 FROM branches b WHERE b.message = m.id AND {visible})",
        [json.dumps(refs), *parameters],
    )
    return Counter([*(scope for (scope,) in rows), *(m.holder for m in memories if m.ref in refs)])


def describe_elsewhere(counts: Counter[str]) -> str:
    places = ", ".join(f"{count} in {scope}" for scope, count in counts.most_common(5))
    return f"There are matches in other scopes: {places}. `magic-hermes search --all` shows them."
