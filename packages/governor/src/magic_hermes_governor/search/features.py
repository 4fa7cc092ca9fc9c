"""The signs that a candidate is the message that is wanted, as numbers for `weights` to weigh."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from functools import cache
from statistics import fmean

from . import english
from .candidates import Candidate
from .pool import Held, Pool
from .speakers import speaker_of, without_label

Features = dict[str, float]

_BASE_WEIGHT = 0.3  # lets the other signs tell more where the words tell little
# The share of a word's weight that a message borrows from a neighbour, if it lacks the word.
_FROM_A_QUESTION = 1.0
_FROM_BEFORE = (0.7, 0.55)
_FROM_AFTER = (0.3, 0.4)
_READ_CHARS = 600
_SPECIFIC = re.compile(r"[a-z] ['\"]?[A-Z][a-z]|[\d\"]")  # a name, a number or a quotation
_GREETING = re.compile(r"\W*\w+ \w+[!,]")


class Describer:
    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        postings = pool.postings
        self._weight = cache(lambda terms: sum(postings[term].weight for term in terms))
        self._lendable = frozenset(at for at, p in enumerate(postings) if p.term.kind != "date")
        # What the model has yet to read passes for average.
        self._usual = fmean([near.similarity for near in pool.nearness.values()] or [0])

    def of(self, candidate: Candidate) -> Features:
        pool = self._pool
        if not (said := pool.said[candidate.id]):
            held = math.log(_BASE_WEIGHT + self._weight(pool.held(candidate)))
            return {"words": held, "tool": 1, **self._meaning(candidate, (), ())}
        before, after = pool.neighbours[candidate.id]
        asked = pool.messages.get(before[0].id) if before else None
        is_reply = asked is not None and any(mark in asked.text[-_READ_CHARS:] for mark in "?？؟")
        return {
            "words": math.log(_BASE_WEIGHT + self._with_borrowed(candidate, is_reply)),
            "aside": not candidate.is_turn,
            **self._cues(candidate, without_label(said)[:_READ_CHARS]),
            **self._meaning(candidate, before, after),
        }

    def _with_borrowed(self, candidate: Candidate, is_reply: bool) -> float:
        before, after = self._pool.neighbours[candidate.id]
        from_before = (_FROM_A_QUESTION, *_FROM_BEFORE[1:]) if is_reply else _FROM_BEFORE
        lenders = [*zip(from_before, before, strict=False), *zip(_FROM_AFTER, after, strict=False)]
        counted: Held = self._pool.held(candidate)
        weight: float = self._weight(counted)
        for share, lender in sorted(lenders, key=lambda pair: -pair[0]):
            lent = (self._pool.held(lender) - counted) & self._lendable
            weight += share * self._weight(lent)
            counted |= lent
        return weight

    def _cues(self, candidate: Candidate, text: str) -> Features:
        named, lower = self._pool.named, text.lower()
        speaker = speaker_of(self._pool.messages[candidate.id]) if named else []
        start = greeting.end() if (greeting := _GREETING.match(text)) else 0
        of_the_other = len(english.OF_THE_OTHER.findall(lower))
        return {
            "speaker named": any(word in named for word in speaker),
            "tells when": self._pool.query.asks_when and bool(english.TELLS_WHEN.search(lower)),
            "specific": bool(_SPECIFIC.search(text, start)),
            "about the listener": of_the_other > len(english.OF_ONESELF.findall(lower)),
        }

    def _meaning(
        self, candidate: Candidate, before: Sequence[Candidate], after: Sequence[Candidate]
    ) -> Features:
        if not (nearness := self._pool.nearness):
            return {}
        own = near.similarity if (near := nearness.get(candidate.id)) else self._usual
        around = [nearness[each.id].similarity for each in (*before, *after) if each.id in nearness]
        return {"meaning": own, "meaning nearby": max([own, *around])}
