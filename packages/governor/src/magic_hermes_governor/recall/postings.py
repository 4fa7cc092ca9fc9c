"""Which passages hold each term of a query, and how much that says.

FTS5's own ranking scores every passage that has any term, which takes too long when one is common,
and it judges rarity by the whole journal. So we read the lists ourselves, within a budget.
"""

from __future__ import annotations

import json
import math
from collections.abc import Sequence
from typing import NamedTuple

from ..journal.index import PASSAGE_BITS
from .query import Query, Term, is_unspaced, loosened
from .reach import Reach

_BUDGET = 40_000  # passages read for one query; the commonest terms get only their newest
_COUNTED = 20_000
_UNSEEN_PASSAGES = 20  # or every word of a short history would pass for a common one
_FEW_MESSAGES = 10_000
_KIND_WEIGHT = {"word": 1.0, "part": 0.5, "order": 0.3, "date": 1.5}
_MATCHING = "SELECT rowid FROM passages WHERE passages MATCH ? AND rowid BETWEEN ? AND ?"


class Postings(NamedTuple):
    term: Term
    rarity: float
    """From 0 for a term that is everywhere, to 1 for one that is in one passage or none."""
    passages: set[int]

    @property
    def weight(self) -> float:
        return _KIND_WEIGHT[self.term.kind] * self.rarity**2


class _Field(NamedTuple):
    """Where to look: every message in reach is in it, and perhaps others."""

    first: int
    last: int
    size: int
    messages: frozenset[int] | None
    """None when there are too many to list."""


def read_postings(reach: Reach, query: Query) -> list[Postings]:
    """A phrase that is nowhere is also looked for in parts."""
    field = _field(reach)
    found = _read(reach, field, query.terms())
    missing = [p.term.phrase for p in found if p.term.kind == "word" and not p.passages]
    if len(missing) < len(query.phrases):
        missing = [
            phrase for phrase in missing if not is_unspaced(phrase)
        ]  # most pairs are no word
    return found + _read(reach, field, loosened(missing))


def _read(reach: Reach, field: _Field, terms: Sequence[Term]) -> list[Postings]:
    if field.messages is None:
        found = _within_budget(reach, field, terms)
    else:
        lists = (_newest(reach, field, term, -1) for term in terms)
        ours = ({p for p in passages if p >> PASSAGE_BITS in field.messages} for passages in lists)
        found = [(len(passages), passages) for passages in ours]
    return [
        Postings(term, _rarity(count, field.size), passages)
        for term, (count, passages) in zip(terms, found, strict=True)
    ]


def _rarity(count: int, size: int) -> float:
    """Inverse document frequency, as a share of the most that it can be."""
    size = max(size, count) + _UNSEEN_PASSAGES
    return math.log(size / max(count, 1)) / math.log(size)


def _field(reach: Reach) -> _Field:
    own, others = "FROM branches WHERE conversation = ?1", "FROM messages WHERE scope = ?2"
    parameters = [reach.conversation, reach.scope if reach.other_conversations else None]
    [(listed,)] = reach.journal.query(
        f"SELECT json_group_array(id) FROM (SELECT message AS id {own}"
        f" UNION ALL SELECT id {others} LIMIT {_FEW_MESSAGES})",
        parameters,
    )
    ids = json.loads(listed)
    few = len(ids) < _FEW_MESSAGES
    first, last = (min(ids, default=0), max(ids, default=0)) if few else (0, 1 << 46)
    first, last = first << PASSAGE_BITS, (last + 1 << PASSAGE_BITS) - 1
    if not few:
        [(size,)] = reach.journal.query("SELECT count(*) FROM passages_docsize")
        return _Field(first, last, size, None)
    [(size,)] = reach.journal.query(
        "SELECT count(*) FROM (SELECT DISTINCT value FROM json_each(?)) CROSS JOIN passages_docsize"
        f" ON id BETWEEN value << {PASSAGE_BITS} AND (value + 1 << {PASSAGE_BITS}) - 1",
        [listed],
    )
    return _Field(first, last, size, frozenset(ids))


def _within_budget(
    reach: Reach, field: _Field, terms: Sequence[Term]
) -> list[tuple[int, set[int]]]:
    counts = {term: _count(reach, field, term) for term in terms}
    passages: dict[Term, set[int]] = {}
    budget = _BUDGET
    for term in sorted(counts, key=counts.__getitem__):
        share = budget // (len(counts) - len(passages))
        passages[term] = set(_newest(reach, field, term, share) if counts[term] else ())
        budget -= len(passages[term])
    return [(counts[term], passages[term]) for term in terms]


def _count(reach: Reach, field: _Field, term: Term) -> int:
    sql = f"SELECT count(*) FROM ({_MATCHING} LIMIT {_COUNTED})"
    return int(reach.journal.query(sql, [term.expression, field.first, field.last])[0][0])


def _newest(reach: Reach, field: _Field, term: Term, limit: int) -> list[int]:
    # As one JSON array: a Python tuple for each row would cost more than the lookup.
    [(listed,)] = reach.journal.query(
        f"SELECT json_group_array(rowid) FROM ({_MATCHING} ORDER BY rowid DESC LIMIT ?)",
        [term.expression, field.first, field.last, limit],
    )
    return list(json.loads(listed))
