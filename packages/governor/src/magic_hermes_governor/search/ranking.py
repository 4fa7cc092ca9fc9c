"""Order the candidates by a weighted sum of their features, and then by three rules.

`tools/dev bench search --fit` fits the weights again.
"""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from functools import cache
from statistics import fmean
from typing import NamedTuple

from ..journal.messages import StoredMessage
from ..language import english
from .candidates import Candidate, CandidatePool, TermIndexes
from .postings import Postings, relevance
from .query import speaker_of, without_label

_WORDS_IN_A_QUOTATION = 3
_PEOPLE_AHEAD = 5
Features = dict[str, float]
_BASE_WEIGHT = 0.5  # lets the other signs tell more where the words tell little
# The share of a word's weight that a message borrows from a neighbour, if it lacks the word.
_FROM_A_QUESTION = 0.9
_FROM_BEFORE = (0.55, 0.45)
_FROM_AFTER = (0.4, 0.35)
_LEADERS = 25
_STRETCH_MESSAGES = 30
_STRETCH_SECONDS = 3_600
_READ_CHARS = 600
_SPECIFIC = re.compile(r"[a-z] ['\"]?[A-Z][a-z]|[\d\"]")  # a name, a number or a quotation
_GREETING = re.compile(r"\W*\w+ \w+[!,]")
BY_WORDS = {
    "words": 5.5,
    "date": 4.2,
    "tool traffic": -2.2,
    "aside": -0.6,
    "speaker named": 2.8,
    "tells when": 2.4,
    "specific": 0.6,
    "about the listener": -0.8,
    "locality": 1.7,
}
WITH_MEANING = {
    "words": 3.9,
    "date": 4.0,
    "tool traffic": 0.5,
    "aside": -0.8,
    "speaker named": 2.8,
    "tells when": 2.4,
    "specific": 0.6,
    "about the listener": -0.7,
    "locality": 1.3,
    "meaning": 3.1,
    "meaning nearby": 5.3,
}


class RankedCandidate(NamedTuple):
    candidate: Candidate
    features: Features
    held: Sequence[Postings]
    """The terms that it holds itself."""


def rank(pool: CandidatePool, conversation: str) -> list[RankedCandidate]:
    """Order the candidates. Among equals, this conversation's come first, and then the newest."""
    worth = WITH_MEANING if pool.nearness else BY_WORDS
    ranked = sorted(
        described(pool, worth),
        key=lambda each: (
            -round(score(each.features, worth), 6),
            each.candidate.message.conversation != conversation,
            -each.candidate.id,
        ),
    )
    if not pool.nearness:  # the first hit shows the words that were asked for
        ranked = _with_first(ranked, next((each for each in ranked if each.held), None))
    return _people_first(pool, _with_first(ranked, _quoted_output(pool, ranked)))


def described(pool: CandidatePool, worth: Mapping[str, float]) -> list[RankedCandidate]:
    extractor = FeatureExtractor(pool)
    features = [extractor.of(candidate) for candidate in pool.candidates]
    shares = locality(
        [c.message for c in pool.candidates], [score(each, worth) for each in features]
    )
    return [
        RankedCandidate(
            c, own | {"locality": share}, [pool.postings[at] for at in sorted(pool.held(c))]
        )
        for c, own, share in zip(pool.candidates, features, shares, strict=True)
    ]


def score(features: Features, worth: Mapping[str, float]) -> float:
    return sum(worth[name] * value for name, value in features.items())


def _with_first(
    ranked: list[RankedCandidate], first: RankedCandidate | None
) -> list[RankedCandidate]:
    return [first, *(each for each in ranked if each is not first)] if first else ranked


def _quoted_output(
    pool: CandidatePool, ranked: Sequence[RankedCandidate]
) -> RankedCandidate | None:
    """Return the tool traffic from which the query's error, path or identifier was taken."""
    query = pool.query

    def phrases(each: RankedCandidate, *kinds: str) -> set[str]:
        return {posting.term.phrase for posting in each.held if posting.term.kind in kinds}

    traffic = [each for each in ranked if not pool.said[each.candidate.id]]
    traffic.sort(key=lambda each: each.candidate.message.role != "tool")
    spoken = [phrases(each, "word") for each in ranked if pool.said[each.candidate.id]]
    every_word = set(query.phrases)
    unspoken = query.literals.difference(*spoken)
    matches = []
    if query.literals or len(query.words) >= _WORDS_IN_A_QUOTATION:
        matches += [each for each in traffic if phrases(each, "whole")]
    if every_word <= query.literals or every_word not in spoken:
        matches += [each for each in traffic if phrases(each, "word") == every_word]
    matches += [each for each in traffic if unspoken & phrases(each, "word")]
    return next(iter(matches), None)


def _people_first(pool: CandidatePool, ranked: list[RankedCandidate]) -> list[RankedCandidate]:
    """Move a scheduled or delegated run behind people's words that match half as well."""
    people = [
        (at, relevance(each.held, pool.postings))
        for at, each in enumerate(ranked)
        if not each.candidate.is_unattended and pool.said[each.candidate.id]
    ]

    def place(at: int) -> float:
        if not ranked[at].candidate.is_unattended:
            return at
        own = relevance(ranked[at].held, pool.postings)
        comparable = [other for other, share in people if 2 * share >= own][:_PEOPLE_AHEAD]
        as_good = [other for other, share in people if share >= own > 0]
        return max([at, *comparable, *as_good]) + 0.5

    return [ranked[at] for at in sorted(range(len(ranked)), key=place)]


class FeatureExtractor:
    def __init__(self, pool: CandidatePool) -> None:
        self._pool = pool
        self._worth = cache(self._worth_of)
        # What the model has yet to read passes for average.
        self._usual = fmean([near.similarity for near in pool.nearness.values()] or [0])

    def of(self, candidate: Candidate) -> Features:
        pool = self._pool
        held = [pool.postings[at] for at in pool.held(candidate)]
        in_order = sum(p.weight for p in held if p.term.kind in ("order", "whole"))
        said = pool.said[candidate.id]
        words = self._with_borrowed(candidate) if said else self._worth(pool.held(candidate))
        features: Features = {
            "words": math.log(_BASE_WEIGHT + sum(words.values()) + in_order),
            "date": any(posting.term.kind == "date" for posting in held),
        }
        if not said:
            return features | {"tool traffic": 1}
        cues = self._cues(candidate, without_label(said)[:_READ_CHARS])
        return features | cues | self._meaning(candidate) | {"aside": not candidate.is_turn}

    def _worth_of(self, held: TermIndexes) -> dict[str, float]:
        """Return the weight of each query word's best match, apart from speakers' names."""
        postings = sorted((self._pool.postings[at] for at in held), key=lambda p: p.weight)
        named = self._pool.named if len(self._pool.named) < len(self._pool.query.phrases) else ()
        return {
            p.term.phrase: p.weight
            for p in postings
            if p.term.is_of_a_word and p.term.phrase not in named
        }

    def _with_borrowed(self, candidate: Candidate) -> dict[str, float]:
        pool = self._pool
        before, after = pool.neighbours[candidate.id]
        asked = before[0].message.unmasked if before else None
        is_reply = asked is not None and any(mark in asked.text[-_READ_CHARS:] for mark in "?？؟")
        from_before = (_FROM_A_QUESTION, *_FROM_BEFORE[1:]) if is_reply else _FROM_BEFORE
        lenders = [*zip(from_before, before, strict=False), *zip(_FROM_AFTER, after, strict=False)]
        words = dict(self._worth(pool.held(candidate)))
        for share, lender in lenders:
            for word, weight in self._worth(pool.held(lender)).items():
                words[word] = max(words.get(word, 0), share * weight)
        return words

    def _cues(self, candidate: Candidate, text: str) -> Features:
        named, lower = self._pool.named, text.lower()
        speaker = speaker_of(candidate.message.unmasked) if named else []
        start = greeting.end() if (greeting := _GREETING.match(text)) else 0
        of_the_other = len(english.OF_THE_OTHER.findall(lower))
        return {
            "speaker named": any(word in named for word in speaker),
            "tells when": self._pool.query.asks_when and bool(english.TELLS_WHEN.search(lower)),
            "specific": bool(_SPECIFIC.search(text, start)),
            "about the listener": of_the_other > len(english.OF_ONESELF.findall(lower)),
        }

    def _meaning(self, candidate: Candidate) -> Features:
        if not (nearness := self._pool.nearness):
            return {}
        before, after = self._pool.neighbours[candidate.id]
        own = near.similarity if (near := nearness.get(candidate.id)) else self._usual
        around = [nearness[each.id].similarity for each in (*before, *after) if each.id in nearness]
        return {"meaning": own, "meaning nearby": max([own, *around])}


def locality(messages: Sequence[StoredMessage], scores: Sequence[float]) -> list[float]:
    """Score each candidate, from 0 to 1, by the scores of the candidates near it."""
    best = max(scores, default=0)
    promise = [math.exp(score - best) for score in scores]
    total = sum(promise)
    leaders = sorted(zip(promise, messages, strict=True), key=lambda pair: -pair[0])[:_LEADERS]
    places = [(share / total, c.conversation, c.ordinal, c.created) for share, c in leaders]

    def around(each: StoredMessage) -> float:
        return sum(
            share
            for share, conversation, ordinal, created in places
            if 0 < abs(ordinal - each.ordinal) <= _STRETCH_MESSAGES
            and abs(created - each.created) < _STRETCH_SECONDS
            and conversation == each.conversation
        )

    return [math.sqrt(around(each)) for each in messages]
