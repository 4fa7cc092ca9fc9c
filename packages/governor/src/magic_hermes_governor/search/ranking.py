"""Put the candidates in order: by a weighted sum of their features, and then by three rules."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from . import weights
from .candidates import Candidate
from .features import Describer, Features, company
from .pool import Pool
from .postings import Postings, relevance

_WORDS_IN_A_QUOTATION = 3
_PEOPLE_AHEAD = 5


class Ranked(NamedTuple):
    candidate: Candidate
    features: Features
    held: Sequence[Postings]
    """The terms that it holds itself."""


def rank(pool: Pool, conversation: str) -> list[Ranked]:
    """Among equals, this conversation's come first, and then the newest."""
    worth = weights.WITH_MEANING if pool.nearness else weights.BY_WORDS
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


def described(pool: Pool, worth: Mapping[str, float]) -> list[Ranked]:
    describer = Describer(pool)
    features = [describer.of(candidate) for candidate in pool.candidates]
    shares = company(
        [c.message for c in pool.candidates], [score(each, worth) for each in features]
    )
    return [
        Ranked(c, own | {"company": share}, [pool.postings[at] for at in sorted(pool.held(c))])
        for c, own, share in zip(pool.candidates, features, shares, strict=True)
    ]


def score(features: Features, worth: Mapping[str, float]) -> float:
    return sum(worth[name] * value for name, value in features.items())


def _with_first(ranked: list[Ranked], first: Ranked | None) -> list[Ranked]:
    return [first, *(each for each in ranked if each is not first)] if first else ranked


def _quoted_output(pool: Pool, ranked: Sequence[Ranked]) -> Ranked | None:
    """The tool traffic from which the query's error, path or identifier was taken."""
    query = pool.query

    def phrases(each: Ranked, *kinds: str) -> set[str]:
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


def _people_first(pool: Pool, ranked: list[Ranked]) -> list[Ranked]:
    """A scheduled or delegated run comes after people's words that match half as well."""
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
