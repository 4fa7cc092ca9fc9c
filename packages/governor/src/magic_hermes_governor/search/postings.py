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
from ..journal.visibility import Visibility
from .query import Query, Term, is_unspaced, loosened

Span = tuple[int, int]

_EVERYWHERE: Span = (0, 2**62)
_FIRST_LOOK = 800  # passages read of every term
_BUDGET = 7_000  # and of all the terms that have more
_SECOND_LOOKS = 5
_ANCHORS = 2
_COUNTED = 8_000
_UNSEEN_PASSAGES = 20  # or every word of a short history would pass for a common one
_SPARSE = 4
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


class _SearchRange(NamedTuple):
    """Where to look: every message in reach is in it, and perhaps others."""

    span: Span
    size: int
    """In passages."""
    messages: frozenset[int] | None
    """None when there are too many to list."""


def read_postings(visibility: Visibility, query: Query) -> list[Postings]:
    """A phrase that is nowhere is also looked for in parts."""
    field = _field(visibility)
    found = _read(visibility, field, query.terms())
    missing = [p.term.phrase for p in found if p.term.kind == "word" and not p.passages]
    if len(missing) < len(query.phrases):
        missing = [
            phrase for phrase in missing if not is_unspaced(phrase)
        ]  # most pairs are no word
    return found + _read(visibility, field, loosened(missing))


def _read(visibility: Visibility, field: _SearchRange, terms: Sequence[Term]) -> list[Postings]:
    if field.messages is None:
        found = _within_budget(visibility, terms)
    else:
        ours = (_among(visibility, term, field.span, field.messages) for term in terms)
        found = [(len(passages), passages) for passages in ours]
    return [
        Postings(term, _rarity(count, field.size), passages)
        for term, (count, passages) in zip(terms, found, strict=True)
    ]


def _rarity(count: int, size: int) -> float:
    """Inverse document frequency, as a share of the most that it can be."""
    size = max(size, count) + _UNSEEN_PASSAGES
    return math.log(size / max(count, 1)) / math.log(size)


def _field(visibility: Visibility) -> _SearchRange:
    near = (
        "SELECT message AS id FROM branches WHERE conversation = ?"
        " UNION ALL SELECT id FROM messages WHERE scope = ?"
    )
    parameters = [
        visibility.conversation,
        visibility.scope if visibility.other_conversations else None,
    ]
    if visibility.journal.query(f"{near} LIMIT 1 OFFSET {_FEW_MESSAGES}", parameters):
        [(size,)] = visibility.journal.query("SELECT count(*) FROM passages_docsize")
        return _SearchRange(_EVERYWHERE, size, None)
    [(listed,)] = visibility.journal.query(
        f"SELECT json_group_array(DISTINCT id) FROM ({near})", parameters
    )
    [(size,)] = visibility.journal.query(
        "SELECT count(*) FROM json_each(?) CROSS JOIN passages_docsize d"
        f" ON d.id >= value << {PASSAGE_BITS} AND d.id < value + 1 << {PASSAGE_BITS}",
        [listed],
    )
    ids = frozenset(json.loads(listed))
    span = (min(ids, default=0) << PASSAGE_BITS, max(ids, default=0) + 1 << PASSAGE_BITS)
    return _SearchRange(span, size, ids)


def _within_budget(visibility: Visibility, terms: Sequence[Term]) -> list[tuple[int, set[int]]]:
    """Rare terms in full. Of a common one, the newest passages and those with the rarest terms."""
    first_look = min(_FIRST_LOOK, _BUDGET // max(len(terms), 1))
    passages = {term: _newest(visibility, term.expression, first_look) for term in terms}
    counts = {term: len(found) for term, found in passages.items()}
    longer = [term for term in counts if counts[term] == first_look]
    for term in longer:
        # A phrase is slow to count, and adds little to the words that it is made of.
        counts[term] = _COUNTED if term.kind == "order" else _count(visibility, term)
    rarest_first = sorted(
        (t for t in counts if counts[t] and t.kind != "order"), key=counts.__getitem__
    )
    budget = _BUDGET
    for term in [term for term in rarest_first if term in longer][:_SECOND_LOOKS]:
        if counts[term] <= budget:
            passages[term] = _newest(visibility, term.expression, budget)
            budget -= counts[term]
        elif anchors := [t.expression for t in rarest_first[:_ANCHORS] if t != term]:
            both = f"({term.expression}) AND ({' OR '.join(anchors)})"
            passages[term] += _newest(visibility, both, first_look)
    return [(counts[term], set(passages[term])) for term in terms]


def _among(visibility: Visibility, term: Term, span: Span, messages: frozenset[int]) -> set[int]:
    if span[1] - span[0] >> PASSAGE_BITS <= _SPARSE * len(messages):
        found = _newest(visibility, term.expression, -1, span)
        return {passage for passage in found if passage >> PASSAGE_BITS in messages}
    # Most of what lies between them is not theirs, and SQLite is quicker to drop it.
    sql = f"{_MATCHING} AND rowid >> {PASSAGE_BITS} IN (SELECT value FROM json_each(?))"
    rows = visibility.journal.query(sql, [term.expression, *span, json.dumps(list(messages))])
    return {passage for (passage,) in rows}


def _count(visibility: Visibility, term: Term) -> int:
    sql = f"SELECT count(*) FROM ({_MATCHING} LIMIT {_COUNTED})"
    return int(visibility.journal.query(sql, [term.expression, *_EVERYWHERE])[0][0])


def _newest(
    visibility: Visibility, expression: str, limit: int, span: Span = _EVERYWHERE
) -> list[int]:
    # As one JSON array: a Python tuple for each row would cost more than the lookup.
    [(listed,)] = visibility.journal.query(
        f"SELECT json_group_array(rowid) FROM ({_MATCHING} ORDER BY rowid DESC LIMIT ?)",
        [expression, *span, limit],
    )
    return list(json.loads(listed))
