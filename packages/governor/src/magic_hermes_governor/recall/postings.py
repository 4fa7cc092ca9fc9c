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

Span = tuple[int, int]

_EVERYWHERE: Span = (0, 2**62)
_FIRST_LOOK = 800  # passages read of every term
_BUDGET = 7_000  # and of all the terms that have more
_ANCHORS = 2
_COUNTED = 10_000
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

    span: Span
    size: int
    """In passages."""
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
        found = _within_budget(reach, terms)
    else:
        lists = (_newest(reach, term.expression, -1, field.span) for term in terms)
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
    near = (
        "SELECT message AS id FROM branches WHERE conversation = ?"
        " UNION ALL SELECT id FROM messages WHERE scope = ?"
    )
    parameters = [reach.conversation, reach.scope if reach.other_conversations else None]
    if reach.journal.query(f"{near} LIMIT 1 OFFSET {_FEW_MESSAGES}", parameters):
        [(size,)] = reach.journal.query("SELECT count(*) FROM passages_docsize")
        return _Field(_EVERYWHERE, size, None)
    [(listed,)] = reach.journal.query(
        f"SELECT json_group_array(DISTINCT id) FROM ({near})", parameters
    )
    [(size,)] = reach.journal.query(
        "SELECT count(*) FROM json_each(?) CROSS JOIN passages_docsize d"
        f" ON d.id >= value << {PASSAGE_BITS} AND d.id < value + 1 << {PASSAGE_BITS}",
        [listed],
    )
    ids = frozenset(json.loads(listed))
    span = (min(ids, default=0) << PASSAGE_BITS, max(ids, default=0) + 1 << PASSAGE_BITS)
    return _Field(span, size, ids)


def _within_budget(reach: Reach, terms: Sequence[Term]) -> list[tuple[int, set[int]]]:
    """Rare terms in full. Of a common one, the newest passages and those with the rarest terms."""
    passages = {t.expression: _newest(reach, t.expression, _FIRST_LOOK) for t in terms}
    counts = {
        expression: _count(reach, expression, found) for expression, found in passages.items()
    }
    rarest_first = sorted(filter(counts.get, counts), key=counts.__getitem__)
    words = {term.expression for term in terms if term.kind != "order"}
    anchors = [expression for expression in rarest_first if expression in words][:_ANCHORS]
    budget = _BUDGET
    for expression in (e for e in rarest_first if counts[e] > _FIRST_LOOK):
        others = " OR ".join(anchor for anchor in anchors if anchor != expression)
        if counts[expression] <= budget:
            passages[expression] = _newest(reach, expression, budget)
            budget -= counts[expression]
        elif others:
            passages[expression] += _newest(reach, f"({expression}) AND ({others})", _FIRST_LOOK)
    return [(counts[term.expression], set(passages[term.expression])) for term in terms]


def _count(reach: Reach, expression: str, newest: Sequence[int]) -> int:
    if len(newest) < _FIRST_LOOK:
        return len(newest)
    sql = f"SELECT count(*) FROM ({_MATCHING} LIMIT {_COUNTED})"
    return int(reach.journal.query(sql, [expression, *_EVERYWHERE])[0][0])


def _newest(reach: Reach, expression: str, limit: int, span: Span = _EVERYWHERE) -> list[int]:
    # As one JSON array: a Python tuple for each row would cost more than the lookup.
    [(listed,)] = reach.journal.query(
        f"SELECT json_group_array(rowid) FROM ({_MATCHING} ORDER BY rowid DESC LIMIT ?)",
        [expression, *span, limit],
    )
    return list(json.loads(listed))
