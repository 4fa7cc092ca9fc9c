"""Choose which of the user's words stay when they outgrow their share.

An earlier instruction without its later correction is worse than none. So the newest stay, and an
older message only together with every later one on its subject.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Sequence
from itertools import islice, takewhile

from ..activity.dialogue import Utterance
from ..language.words import character_pairs
from ..text import both_ends
from ..tokens import chars_within, largest_within, text_tokens

_LEAST_TOKENS, _CHOSEN_TOKENS, _MOST_TOKENS = 50, 300, 2_000  # for one message
_LEAST_STEMS = 2
_GAP_TOKENS = 4
_NEWEST_SHARE = 0.5
_RARE_SHARE = 0.1  # of the messages
_ALWAYS_RARE = 8
_MOST_ON_A_SUBJECT = 40
_LEAST_SPARE = 40
_STEM_CHARS = 4
_WORD = re.compile(r"[^\W\d_]{3,}")


def fit_words(
    words: Sequence[Utterance], tokens: int, keep: Container[int] = ()
) -> list[Utterance]:
    """Return all the words in order, with the longest shortened if that makes them fit.

    Otherwise return a choice of them. The ordinals in `keep` stay whole in any case.
    """
    if _size(words) <= tokens:
        return list(words)
    latest = {(said.who, said.text, said.question): said for said in words}
    fixed = [said for said in words if said.ordinal in keep]
    rest = sorted(said for said in latest.values() if said.ordinal not in keep)
    spare = tokens - _size(fixed)
    sizes = [said.tokens for said in rest]
    longest = largest_within(_MOST_TOKENS, lambda n: sum(min(size, n) for size in sizes), spare)
    if longest >= _LEAST_TOKENS:
        rest = [shortened(said, longest) for said in rest]
    else:
        rest = [shortened(said, _CHOSEN_TOKENS) for said in rest]
        rest = _choose(rest, spare)
    return sorted([*fixed, *rest], key=lambda said: said.ordinal)


def last_words_on(rules: Sequence[str], words: Sequence[Utterance]) -> set[int]:
    """Return the ordinal of the last short message on each rule's subject, which may lift it."""
    subjects = Subjects(words if rules else [])
    latest = (words[at] for rule in rules if (at := subjects.latest_on(rule)) is not None)
    return {said.ordinal for said in latest if said.tokens <= _CHOSEN_TOKENS}


def _choose(words: Sequence[Utterance], tokens: int) -> list[Utterance]:
    kept: set[int] = set()
    spare = _add_newest(words, kept, int(tokens * _NEWEST_SHARE)) + int(
        tokens * (1 - _NEWEST_SHARE)
    )
    subjects = Subjects(words)
    for at in range(len(words)):
        # A word or two, such as "wow", says nothing without the messages around it.
        stands_alone = at not in kept and len(stems(words[at].text)) >= _LEAST_STEMS
        group = subjects.with_later(at, kept) if stands_alone else None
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
        """Find the last message that shares two such words with this text."""
        shared = Counter(at for stem in stems(text) for at in self._places_if_rare(stem))
        return max((at for at, count in shared.items() if count >= 2), default=None)

    def with_later(self, at: int, known: set[int]) -> set[int] | None:
        """Return a message with the later ones on its subject, or None if they are too many."""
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
    spare = tokens - (said.tokens - text_tokens(said.text)) - _GAP_TOKENS
    return said._replace(text=both_ends(said.text, chars_within(said.text, spare)))


def stems(text: str, least: int = 3) -> set[str]:
    pairs = {pair for pair in character_pairs(text) if len(pair) == 2}
    return pairs | {w[:_STEM_CHARS] for w in _WORD.findall(text.casefold()) if len(w) >= least}


def _size(words: Iterable[Utterance]) -> int:
    return sum(said.tokens for said in words)
