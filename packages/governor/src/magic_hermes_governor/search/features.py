"""The signs that a candidate is the message that is wanted, as numbers for `weights` to weigh."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from functools import cache
from statistics import fmean

from ..journal.messages import StoredMessage
from ..language import english
from .candidates import Candidate
from .pool import Held, Pool
from .speakers import speaker_of, without_label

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


class Describer:
    def __init__(self, pool: Pool) -> None:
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

    def _worth_of(self, held: Held) -> dict[str, float]:
        """For each word of the query, its best match. A speaker's name has its own feature."""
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


def company(messages: Sequence[StoredMessage], scores: Sequence[float]) -> list[float]:
    """From 0 to 1: how much of the other candidates' promise lies in each one's stretch of talk."""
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
