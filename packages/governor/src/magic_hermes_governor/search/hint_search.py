"""Search for a hint. It runs at every turn and nobody asked for it, so it is quick and strict."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import islice

from ..language import english
from ..language.words import UNSPACED
from ..secrets.redaction import mask
from .candidates import ATTENDED, SPOKEN, Candidate, best_passages, in_reach, nearest
from .meaning import Comparison
from .postings import Postings, SearchRange, full_rarity, rarity_of, relevance
from .query import Query

_LEAST_WORDS = 3
_MOST_PHRASES = 16
_SCANNED_CHARS = 2_000
_CANDIDATES = 16
_LEAST_RARITY = 0.7
_SHARE_BY_WORDS = 0.65
# With a model, each of words and meaning makes up for what the other lacks.
_SHARE_WITH_MEANING = 0.4
_FOR_SIMILARITY = 1.5
_ENOUGH_TOGETHER = 1.15
_SIMILARITY_ALONE = 0.58
_LEAST_SIMILARITY = 0.4
_WORD = re.compile(f"[{UNSPACED}]{{1,2}}|[^\\s{UNSPACED}]+")


def hint_query(message: str) -> Query:
    """Make the query for a hint. It has no phrases if the message is small talk."""
    if len(list(islice(_WORD.finditer(message), _LEAST_WORDS))) < _LEAST_WORDS:
        return Query("")
    if len(message) > _SCANNED_CHARS:  # the request comes before or after a long paste
        message = f"{message[: _SCANNED_CHARS // 2]} {message[-_SCANNED_CHARS // 2 :]}"
    return Query(mask(message), english.IDLE, _MOST_PHRASES)


def strength(
    held: Sequence[Postings], postings: Sequence[Postings], similarity: float | None
) -> float:
    """Score a match. From 1 up, it is worth showing to someone who did not ask."""
    share = min(relevance(held, postings), _SHARE_BY_WORDS * rarity_of(held) / _LEAST_RARITY)
    if similarity is None:
        return share / _SHARE_BY_WORDS
    together = (share + _FOR_SIMILARITY * similarity) / _ENOUGH_TOGETHER
    return max(together, similarity / _SIMILARITY_ALONE)


def strong_matches(
    reach: SearchRange, postings: Sequence[Postings], comparison: Comparison | None, least: float
) -> list[tuple[Candidate, list[Postings], tuple[float, int] | None]]:
    """Return spoken messages of at least this strength, with their terms and nearness."""
    words = [posting for posting in postings if posting.term.kind == "word"]
    share = _SHARE_WITH_MEANING if comparison else _SHARE_BY_WORDS
    passages = best_passages(words, least * max(_LEAST_RARITY, share * full_rarity(words)))
    found = in_reach(reach, passages, _CANDIDATES, f"{SPOKEN} AND {ATTENDED}")
    if len(found) < _CANDIDATES and reach.unattended:
        found += in_reach(reach, passages, _CANDIDATES, f"{SPOKEN} AND NOT {ATTENDED}")
    if comparison:
        known = {candidate.id for candidate in found}
        near = nearest(reach, comparison, _CANDIDATES, _LEAST_SIMILARITY)
        found += [candidate for candidate in near if candidate.id not in known]
    nearness = comparison.of_messages(candidate.id for candidate in found) if comparison else {}
    held = {c.id: [posting for posting in words if c.rowid in posting.passages] for c in found}
    strengths = {
        c.id: strength(held[c.id], words, nearness[c.id].similarity if c.id in nearness else None)
        for c in found
    }
    strong = [candidate for candidate in found if strengths[candidate.id] >= least]
    strong.sort(key=lambda candidate: (candidate.is_unattended, -strengths[candidate.id]))
    return [(candidate, held[candidate.id], nearness.get(candidate.id)) for candidate in strong]
