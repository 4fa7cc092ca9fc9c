"""Which of the user's words stay when they outgrow their share.

An earlier instruction without its later correction is worse than none. So the newest stay, and an
older message only together with every later one on its subject.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import islice, takewhile

from ..activity.dialogue import Utterance
from ..language.words import character_pairs
from ..tokens import chars_within

_LONG_MESSAGE_TOKENS = (2_000, 1_000, 500)
_NEWEST_SHARE = 0.5
_RARE_SHARE = 0.1  # of the messages
_ALWAYS_RARE = 8
_MOST_ON_A_SUBJECT = 40
_LEAST_SPARE = 40
_STEM_CHARS = 4
_WORD = re.compile(r"[^\W\d_]{3,}")


def fit_words(
    words: Sequence[Utterance], tokens: int, choice: int | None = None
) -> list[Utterance]:
    """All of them if they fit, in order. Else a choice of that size, by default the same."""
    if _size(words) <= tokens:
        return list(words)
    latest = {(said.who, said.text, said.question): said for said in words}
    words = sorted(latest.values(), key=lambda said: said.ordinal)
    for longest in _LONG_MESSAGE_TOKENS:
        if _size(words) > tokens:
            words = [shortened(said, longest) for said in words]
    if _size(words) <= tokens:
        return list(words)
    kept: set[int] = set()
    tokens = choice or tokens
    spare = _add_newest(words, kept, int(tokens * _NEWEST_SHARE)) + int(
        tokens * (1 - _NEWEST_SHARE)
    )
    subjects = Subjects(words)
    for at in range(len(words)):
        group = subjects.with_later(at, kept) if at not in kept else None
        if group and (cost := _size(words[n] for n in group)) <= spare:
            kept, spare = kept | group, spare - cost
        if spare < _LEAST_SPARE:
            break
    _add_newest(words, kept, spare)
    return [words[at] for at in sorted(kept)]


class Subjects:
    """Two messages are on one subject if they share a word that few others have."""

    def __init__(self, words: Sequence[Utterance]) -> None:
        self._stems = [stems(f"{said.question} {said.text}") for said in words]
        self._places: dict[str, list[int]] = defaultdict(list)
        for at, found in enumerate(self._stems):
            for stem in found:
                self._places[stem].append(at)
        self._most = max(_ALWAYS_RARE, len(words) * _RARE_SHARE)

    def latest_on(self, text: str) -> int | None:
        """The last message that shares two such words with this text."""
        shared = Counter(at for stem in stems(text) for at in self._places_if_rare(stem))
        return max((at for at, count in shared.items() if count >= 2), default=None)

    def with_later(self, at: int, known: set[int]) -> set[int] | None:
        """It and all that may have changed it, beyond the known. None if they are too many."""
        group, waiting = {at}, [at]
        while waiting:
            earlier = waiting.pop()
            places = (
                n
                for stem in self._stems[earlier]
                for n in takewhile(earlier.__lt__, reversed(self._places_if_rare(stem)))
                if n not in known and n not in group
            )
            for n in islice(places, _MOST_ON_A_SUBJECT):
                group.add(n)
                waiting.append(n)
            if len(group) > _MOST_ON_A_SUBJECT:
                return None
        # The very next message can say "no, not there" and name nothing.
        return group | {n + 1 for n in group if n + 1 < len(self._stems) and n + 1 not in known}

    def _places_if_rare(self, stem: str) -> list[int]:
        places = self._places.get(stem, [])
        return places if len(places) <= self._most else []


def _add_newest(words: Sequence[Utterance], kept: set[int], tokens: int) -> int:
    for at in reversed(range(len(words))):
        if at not in kept:
            if words[at].tokens > tokens:
                break
            tokens -= words[at].tokens
            kept.add(at)
    return tokens


def shortened(said: Utterance, tokens: int) -> Utterance:
    if said.tokens <= tokens:
        return said
    half = chars_within(said.text, tokens) // 2
    head, tail = said.text[:half], said.text[len(said.text) - half :]
    return said._replace(text=f"{head}\n(… the middle is left out …)\n{tail}")


def stems(text: str, least: int = 3) -> set[str]:
    pairs = {pair for pair in character_pairs(text) if len(pair) == 2}
    return pairs | {w[:_STEM_CHARS] for w in _WORD.findall(text.casefold()) if len(w) >= least}


def _size(words: Iterable[Utterance]) -> int:
    return sum(said.tokens for said in words)
