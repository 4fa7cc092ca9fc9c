"""Which passages hold each term of a query, and how much that says.

FTS5's own ranking scores every passage that has any term, which takes too long when one is common,
and it judges rarity by the whole journal. So we read the lists ourselves, within a budget.
"""

from __future__ import annotations

import json
import math
from collections.abc import Collection, Iterable, Sequence
from copy import copy
from functools import cached_property, partial
from typing import NamedTuple

from ..journal.audience import origin_sql
from ..journal.database import Journal
from ..journal.index import PASSAGE_BITS, VARIANTS_BIT
from ..journal.messages import Messages
from ..language.periods import ALL_TIME, Period
from ..language.stems import Vocabulary
from ..language.thesaurus import related
from .query import MAX_PHRASES, Query, Term, is_unspaced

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
UNATTENDED = ("cron", "delegated")
_FEW_MESSAGES = 10_000


class Postings(NamedTuple):
    term: Term
    rarity: float
    """From 0 for a term that is everywhere, to 1 for one that is in one passage or none."""
    passages: set[int]

    @property
    def weight(self) -> float:
        return _KIND_WEIGHT[self.term.kind] * self.rarity


def read_postings(
    reach: SearchRange, query: Query, more_words: Vocabulary, only_words: bool = False
) -> list[Postings]:
    """Read the passages of each term. `more_words` lists words that the index lacks."""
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


def read_related(reach: SearchRange, postings: Sequence[Postings]) -> list[Postings]:
    """Read the passages that have a synonym in place of a word. None outweighs its word."""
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
    """Return the total rarity that a message must hold to be a full match."""
    return min(rarity_of(postings), _ENOUGH_RARITY)


def relevance(held: Sequence[Postings], postings: Sequence[Postings]) -> float:
    """Score from 0 to 1 how much of the query these terms are, with rare words counting most."""
    return min(rarity_of(held) / (full_rarity(postings) or 1), 1.0)


def _words_starting(journal: Journal, more_words: Vocabulary, prefix: str) -> list[str]:
    rows = journal.query(
        "SELECT term FROM passage_words WHERE term >= ? AND term < ? LIMIT ?",
        [prefix, f"{prefix}\U0010ffff", _WORDS_WITH_A_PREFIX],
    )
    return [*(word for (word,) in rows), *more_words(prefix)]


def _read(reach: SearchRange, terms: Sequence[Term]) -> list[Postings]:
    if reach.listed is None:
        found = _within_budget(reach, terms)
    else:
        ours = (_among(reach, term, reach.listed) for term in terms)
        found = [(len(passages), passages) for passages in ours]
    return [
        Postings(term, _rarity(count - _repeats(reach, passages), reach.passages), passages)
        for term, (count, passages) in zip(terms, found, strict=True)
    ]


def _repeats(reach: SearchRange, passages: set[int]) -> int:
    """Count the matches in unattended runs, as a nightly job does not make its subject common."""
    if not (unattended := reach.unattended):
        return 0
    return max(sum(passage >> PASSAGE_BITS in unattended for passage in passages) - 1, 0)


def _rarity(count: int, size: int) -> float:
    """Return the inverse document frequency, as a share of the most that it can be."""
    size = max(size, count) + _UNSEEN_PASSAGES
    return math.log(size / max(count, 1)) / math.log(size)


def _within_budget(reach: SearchRange, terms: Sequence[Term]) -> list[tuple[int, set[int]]]:
    """Read rare terms in full, and of a common one the newest and most promising passages."""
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


def _among(reach: SearchRange, term: Term, ids: frozenset[int]) -> set[int]:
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


def _count(reach: SearchRange, term: Term) -> int:
    sql = f"SELECT count(*) FROM ({_MATCHING} LIMIT {_COUNTED})"
    return int(reach.journal.query(sql, [term.expression, *_rowids(reach.ids)])[0][0])


def _newest(reach: SearchRange, expression: str, limit: int) -> list[int]:
    # As one JSON array: a Python tuple for each row would cost more than the lookup.
    [(listed,)] = reach.journal.query(
        f"{_LISTED} FROM ({_MATCHING} ORDER BY rowid DESC LIMIT ?)",
        [expression, *_rowids(reach.ids), limit],
    )
    return list(json.loads(listed))


def _rowids(ids: IdRange) -> tuple[int, int]:
    return ids.first << PASSAGE_BITS, (ids.last + 1 << PASSAGE_BITS) - 1


class IdRange(NamedTuple):
    first: int
    last: int


class SearchRange:
    """Describes the messages that one search may find: the viewer's, within a period.

    `condition` decides. The other fields only narrow the work, and may take in more.
    """

    def __init__(self, messages: Messages, period: Period, skip: Collection[str]) -> None:
        self.messages, self.journal = messages, messages.journal
        self.period, self.skip = period, skip
        self.listed = self._few_messages()
        """Their ids, or None when there are too many to list."""
        if self.listed is None:
            self.ids = self._id_range()
            [(self.passages,)] = self.journal.query("SELECT count(*) FROM passages_docsize")
        else:
            self.ids = IdRange(min(self.listed, default=0), max(self.listed, default=0))
            [(self.passages,)] = self.journal.query(
                "SELECT count(*) FROM json_each(?) CROSS JOIN passages_docsize d"
                f" ON d.id >= value << {PASSAGE_BITS}"
                f" AND d.id < (value << {PASSAGE_BITS}) + {VARIANTS_BIT}",
                [json.dumps(sorted(self.listed))],
            )

    @cached_property
    def unattended(self) -> frozenset[int]:
        """Return the ids of the latest messages of scheduled and delegated runs."""
        [(listed,)] = self.journal.query(
            "SELECT json_group_array(message) FROM (SELECT b.message FROM ("
            f"  SELECT id FROM conversations WHERE {origin_sql('id')} IN {UNATTENDED}"
            f"  ORDER BY updated DESC LIMIT {_FEW_MESSAGES}"
            f") c CROSS JOIN branches b ON b.conversation = c.id LIMIT {_FEW_MESSAGES})"
        )
        return frozenset(json.loads(listed))

    def since(self, moment: float) -> SearchRange:
        later = copy(self)
        later.period = self.period.within(Period(moment))
        return later

    def condition(self) -> tuple[str, list[object]]:
        """Return SQL over `messages m` and `branches b`, with its parameters."""
        visible, parameters = self.messages.condition()
        in_period, bounds = self._in_period()
        return f"{in_period} AND {visible}", [*bounds, *parameters]

    def _in_period(self) -> tuple[str, list[object]]:
        if self.period == ALL_TIME:
            return "1", []
        return "m.created >= ? AND m.created < ?", [*self.period]

    def _few_messages(self) -> frozenset[int] | None:
        in_scopes, scopes = self.messages.scopes_condition()
        in_period, bounds = self._in_period()
        # With a period, its index is the one to use: a scope's would have every row read.
        index = "" if self.period == ALL_TIME else "INDEXED BY messages_by_time"
        own = "" if self.period == ALL_TIME else "CROSS JOIN messages m ON m.id = b.message"
        listing = (
            f"SELECT m.id FROM messages m {index} WHERE {in_scopes} AND {in_period} UNION ALL"
            f" SELECT b.message FROM branches b {own} WHERE b.conversation = ? AND {in_period}"
        )
        parameters = [*scopes, *bounds, self.messages.viewer.conversation, *bounds]
        if self.journal.query(f"{listing} LIMIT 1 OFFSET {_FEW_MESSAGES}", parameters):
            return None
        [(listed,)] = self.journal.query(
            f"SELECT json_group_array(id) FROM ({listing})", parameters
        )
        return frozenset(json.loads(listed))

    def _id_range(self) -> IdRange:
        if self.period == ALL_TIME:
            return IdRange(0, self.journal.query("SELECT max(id) FROM messages")[0][0])
        in_period, bounds = self._in_period()
        sql = f"SELECT min(id), max(id) FROM messages m WHERE {in_period}"
        return IdRange(*self.journal.query(sql, bounds)[0])
