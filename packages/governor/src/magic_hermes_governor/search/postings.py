"""Which passages hold each term of a query, and how much that says.

FTS5's own ranking scores every passage that has any term, which takes too long when one is common,
and it judges rarity by the whole journal. So we read the lists ourselves, within a budget.
"""

from __future__ import annotations

import json
import math
from collections.abc import Iterable, Sequence
from functools import partial
from typing import NamedTuple

from ..journal.database import Journal
from ..journal.index import PASSAGE_BITS, VARIANTS_BIT
from ..language.stems import Vocabulary
from ..language.thesaurus import related
from .query import MAX_PHRASES, Query, is_unspaced
from .reach import IdRange, Reach
from .terms import Term

_FIRST_LOOK = 800  # passages read of every term
_BUDGET = 7_000  # and of all the terms that have more
_SECOND_LOOKS = 5
_ANCHORS = 2
_COUNTED = 8_000
_UNSEEN_PASSAGES = 20  # or every word of a short history would pass for a common one
_SPARSE = 4
_MOST_RELATED = 8
_WORDS_WITH_A_PREFIX = 200
_ENOUGH_RARITY = 3.0  # three rare words in common are no accident, however long the query
_KIND_WEIGHT = {"word": 1.0, "part": 0.5, "related": 0.7, "order": 0.3, "whole": 0.3, "date": 1.0}
_COUNTED_KINDS = ("word", "date")
_MATCHING = "SELECT rowid FROM passages WHERE passages MATCH ? AND rowid BETWEEN ? AND ?"
_LISTED = f"SELECT json_group_array(rowid & ~{VARIANTS_BIT})"


class Postings(NamedTuple):
    term: Term
    rarity: float
    """From 0 for a term that is everywhere, to 1 for one that is in one passage or none."""
    passages: set[int]

    @property
    def weight(self) -> float:
        return _KIND_WEIGHT[self.term.kind] * self.rarity


def read_postings(
    reach: Reach, query: Query, more_words: Vocabulary, only_words: bool = False
) -> list[Postings]:
    """`more_words` are those of texts that the index does not hold."""
    vocabulary = partial(_words_starting, reach.journal, more_words)

    def read(terms: Iterable[Term]) -> list[Postings]:
        return _read(reach, [term for term in terms if term.kind == "word" or not only_words])

    found = read(query.terms(vocabulary))
    words = [posting for posting in found if posting.term.kind == "word"]
    any_found = any(posting.passages for posting in words)
    looser = {
        term: None
        for posting in words
        if not (any_found and is_unspaced(posting.term.phrase))  # most pairs are no word
        for term in query.looser(posting.term, not posting.passages, vocabulary)
    }
    more = read(list(looser)[:MAX_PHRASES])
    instead = {p.term.phrase: p for p in more if p.term.kind == "word"}
    return [
        *(instead.get(p.term.phrase, p) if p.term.kind == "word" else p for p in found),
        *(posting for posting in more if posting.term.kind == "part"),
    ]


def read_related(reach: Reach, postings: Sequence[Postings]) -> list[Postings]:
    """For each word, the passages that have a synonym instead. None is worth more than its word."""
    words = [p for p in postings if p.term.kind == "word" and related(p.term.phrase)][
        :_MOST_RELATED
    ]
    terms = [Term("related", p.term.phrase, tuple(related(p.term.phrase))) for p in words]
    return [
        Postings(found.term, min(found.rarity, word.rarity), found.passages - word.passages)
        for word, found in zip(words, _read(reach, terms), strict=True)
    ]


def rarity_of(postings: Sequence[Postings]) -> float:
    return sum(posting.rarity for posting in postings if posting.term.kind == "word")


def full_rarity(postings: Sequence[Postings]) -> float:
    """What a message must hold to be a full match."""
    return min(rarity_of(postings), _ENOUGH_RARITY)


def relevance(held: Sequence[Postings], postings: Sequence[Postings]) -> float:
    """From 0 to 1: how much of the query these terms are, rare words counting most."""
    return min(rarity_of(held) / (full_rarity(postings) or 1), 1.0)


def _words_starting(journal: Journal, more_words: Vocabulary, prefix: str) -> list[str]:
    rows = journal.query(
        "SELECT term FROM passage_words WHERE term >= ? AND term < ? LIMIT ?",
        [prefix, f"{prefix}\U0010ffff", _WORDS_WITH_A_PREFIX],
    )
    return [*(word for (word,) in rows), *more_words(prefix)]


def _read(reach: Reach, terms: Sequence[Term]) -> list[Postings]:
    if reach.listed is None:
        found = _within_budget(reach, terms)
    else:
        ours = (_among(reach, term, reach.listed) for term in terms)
        found = [(len(passages), passages) for passages in ours]
    return [
        Postings(term, _rarity(count - _repeats(reach, passages), reach.passages), passages)
        for term, (count, passages) in zip(terms, found, strict=True)
    ]


def _repeats(reach: Reach, passages: set[int]) -> int:
    """A job that runs every night does not make its subject a common one."""
    if not (unattended := reach.unattended):
        return 0
    return max(sum(passage >> PASSAGE_BITS in unattended for passage in passages) - 1, 0)


def _rarity(count: int, size: int) -> float:
    """Inverse document frequency, as a share of the most that it can be."""
    size = max(size, count) + _UNSEEN_PASSAGES
    return math.log(size / max(count, 1)) / math.log(size)


def _within_budget(reach: Reach, terms: Sequence[Term]) -> list[tuple[int, set[int]]]:
    """Rare terms in full. Of a common one, the newest passages and those with the rarest terms."""
    first_look = min(_FIRST_LOOK, _BUDGET // max(len(terms), 1))
    passages = {term: _newest(reach, term.expression, first_look) for term in terms}
    counts = {term: len(found) for term, found in passages.items()}
    longer = [term for term in counts if counts[term] == first_look]
    for term in longer:
        # Phrases and synonyms are slow to count, and add little when they are this common.
        counts[term] = _count(reach, term) if term.kind in _COUNTED_KINDS else _COUNTED
    rarest_first = sorted(
        (t for t in counts if counts[t] and t.kind in _COUNTED_KINDS), key=counts.__getitem__
    )
    budget = _BUDGET
    for term in [term for term in rarest_first if term in longer][:_SECOND_LOOKS]:
        if counts[term] <= budget:
            passages[term] = _newest(reach, term.expression, budget)
            budget -= counts[term]
        elif anchors := [t.expression for t in rarest_first[:_ANCHORS] if t != term]:
            both = f"({term.expression}) AND ({' OR '.join(anchors)})"
            passages[term] += _newest(reach, both, first_look)
    return [(counts[term], set(passages[term])) for term in terms]


def _among(reach: Reach, term: Term, ids: frozenset[int]) -> set[int]:
    if reach.ids.last - reach.ids.first <= _SPARSE * len(ids):
        found = _newest(reach, term.expression, -1)
        return {passage for passage in found if passage >> PASSAGE_BITS in ids}
    # Most of what lies between them is not theirs, and SQLite is quicker to drop it.
    [(listed,)] = reach.journal.query(
        f"{_LISTED} FROM ({_MATCHING}"
        f" AND rowid >> {PASSAGE_BITS} IN (SELECT value FROM json_each(?)))",
        [term.expression, *_rowids(reach.ids), json.dumps(list(ids))],
    )
    return set(json.loads(listed))


def _count(reach: Reach, term: Term) -> int:
    sql = f"SELECT count(*) FROM ({_MATCHING} LIMIT {_COUNTED})"
    return int(reach.journal.query(sql, [term.expression, *_rowids(reach.ids)])[0][0])


def _newest(reach: Reach, expression: str, limit: int) -> list[int]:
    # As one JSON array: a Python tuple for each row would cost more than the lookup.
    [(listed,)] = reach.journal.query(
        f"{_LISTED} FROM ({_MATCHING} ORDER BY rowid DESC LIMIT ?)",
        [expression, *_rowids(reach.ids), limit],
    )
    return list(json.loads(listed))


def _rowids(ids: IdRange) -> tuple[int, int]:
    return ids.first << PASSAGE_BITS, (ids.last + 1 << PASSAGE_BITS) - 1
