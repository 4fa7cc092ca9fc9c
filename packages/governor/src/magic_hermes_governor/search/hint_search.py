"""Search for a hint. It runs at every turn and nobody asked for it, so it is quick and strict."""

from __future__ import annotations

import json
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from ..journal import index
from ..journal.messages import IS_CALL
from ..language import english
from ..language.similarity import key_words
from ..language.words import UNSPACED
from ..regex import lazy_pattern
from ..secrets.redaction import mask
from .candidates import ATTENDED, SPOKEN, Candidate, best_passages, in_reach, nearest
from .hit import passage_of
from .meaning import PIECE_CHARS, Comparison
from .postings import Postings, SearchRange, full_rarity, rarity_of
from .query import Query, is_unspaced, stemmed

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
_WORD = lazy_pattern(f"[{UNSPACED}]{{1,2}}|[^\\s{UNSPACED}]+")
_LINE = lazy_pattern(rf"[^\n]{{1,{PIECE_CHARS}}}(?!\S)|[^\n]{{1,{PIECE_CHARS}}}")
# What the assistant says beside a call is overtaken by the end of its turn.
_SETTLED = f"{SPOKEN} AND NOT {IS_CALL}"
_BRIEF_WORDS = 12
_LEAST_IF_LONG = 0.9


class Match(NamedTuple):
    candidate: Candidate
    bounds: tuple[int, int]
    """Where the statement is in the message's text."""
    held: list[Postings]
    similarity: float
    strength: float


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
    share = rarity_of(held) / max(_asked(postings), _LEAST_RARITY / _SHARE_BY_WORDS)
    if similarity is None:
        return share / _SHARE_BY_WORDS
    together = (share + _FOR_SIMILARITY * similarity) / _ENOUGH_TOGETHER
    return max(together, similarity / _SIMILARITY_ALONE)


def _asked(postings: Sequence[Postings]) -> float:
    """Return a query's whole rarity. In unspaced text, most pairs of characters are no word."""
    pairs = [posting for posting in postings if is_unspaced(posting.term.phrase)]
    return rarity_of(postings) - rarity_of(pairs) + full_rarity(pairs)


def strong_matches(
    reach: SearchRange, postings: Sequence[Postings], comparison: Comparison | None, least: float
) -> list[Match]:
    """Return the spoken messages in which one statement has at least this strength, best first."""
    words = [posting for posting in postings if posting.term.kind == "word"]
    share = _SHARE_WITH_MEANING if comparison else _SHARE_BY_WORDS
    passages = best_passages(words, least * max(_LEAST_RARITY, share * _asked(words)))
    found = in_reach(reach, passages, _CANDIDATES, f"{_SETTLED} AND {ATTENDED}")
    if len(found) < _CANDIDATES and reach.unattended:
        found += in_reach(reach, passages, _CANDIDATES, f"{_SETTLED} AND NOT {ATTENDED}")
    if comparison:
        known = {candidate.id for candidate in found}
        near = nearest(reach, comparison, _CANDIDATES, _LEAST_SIMILARITY)
        found += [
            candidate for candidate in near if candidate.id not in known and candidate.is_turn
        ]
    nearness = comparison.of_messages(candidate.id for candidate in found) if comparison else {}
    matches = (_best_statement(each, words, nearness.get(each.id)) for each in found)
    strong = [
        m
        for m in matches
        if m.strength >= (least if _is_brief(m.candidate) else max(least, _LEAST_IF_LONG))
    ]
    return sorted(strong, key=lambda match: (match.candidate.is_unattended, -match.strength))


def beyond_the_view(
    matches: Sequence[Match], reach: SearchRange, comparison: Comparison | None
) -> list[Match]:
    """Drop each match that a newer reply or tool result, which the model can see, equals.

    In the middle of work, most messages are about that work, however well an old one matches.
    """
    rows = reach.journal.query(
        "SELECT id FROM messages WHERE role != 'user' AND ref IN (SELECT value FROM json_each(?))",
        [json.dumps(list(reach.skip) if matches else [])],
    )
    in_view = {message_id for (message_id,) in rows}
    nearness = comparison.of_messages(in_view) if comparison else {}

    def is_equalled(match: Match) -> bool:
        newer = {each for each in in_view if each > match.candidate.id}
        if match.held:
            holding = set.intersection(*(posting.passages for posting in match.held))
            if any(passage >> index.PASSAGE_BITS in newer for passage in holding):
                return True
        nearest_in_view = max((nearness[e].similarity for e in newer & nearness.keys()), default=0)
        return nearest_in_view >= match.similarity > 0

    return [match for match in matches if not is_equalled(match)]


def _is_brief(candidate: Candidate) -> bool:
    return len(key_words(candidate.message.unmasked.text)) <= _BRIEF_WORDS


def _best_statement(
    candidate: Candidate, words: Sequence[Postings], near: tuple[float, int] | None
) -> Match:
    """Judge a message by the one line that a hint would quote, as scattered words mean little."""
    message = candidate.message.unmasked
    text, speaker = index.said(message), index.speaker(message)
    indexed = [posting for posting in words if candidate.rowid in posting.passages]

    def judged(start: int, end: int, similarity: float | None) -> Match:
        terms = stemmed(f"{speaker} {text[start:end]}")
        held = [posting for posting in indexed if posting.term.is_in(terms)]
        score = strength(held, words, similarity)
        # One word in common makes a subject only of a statement that says little else.
        if len(held) == 1 and not similarity and not _is_brief(candidate):
            score = 0
        return Match(candidate, (start, end), held, similarity or 0, score)

    if len(text) <= PIECE_CHARS:
        return judged(0, len(text), near[0] if near else None)
    lines = _LINE.finditer(text, *passage_of(text, candidate.passage))
    by_words = [judged(*line.span(), 0 if near else None) for line in lines]
    by_meaning = [judged(near[1], near[1] + PIECE_CHARS, near[0])] if near else []
    return max([judged(0, 0, None), *by_meaning, *by_words], key=lambda match: match.strength)
