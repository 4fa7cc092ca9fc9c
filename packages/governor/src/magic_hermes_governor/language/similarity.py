"""Compare two short statements by their words, in any language."""

from __future__ import annotations

import re
from functools import lru_cache

from .english import FILLER
from .filler import foreign_filler
from .spelling import folded
from .stems import english_stems
from .words import UNSPACED_RUN, character_pairs, words

_STEM_CHARS = 6
_READ_CHARS = 8_000
# A memory speaks of "the user" where the user said "I".
_NO_SUBJECT = FILLER | {"user"}
_ASSENT = frozenset(
    """ahead alright awesome bye carry continue cool fine go good got great hello hey hi next nice
    noted ok okay perfect please proceed sounds sure thank thanks yeah yes""".split()  # noqa: SIM905
)


@lru_cache(maxsize=4_096)
def key_words(text: str) -> frozenset[str]:
    """Return a text's numbers, the stems of its words, and the pairs of its unspaced characters."""
    text = text[:_READ_CHARS]
    pairs = character_pairs(text)
    typed = set(words(UNSPACED_RUN.sub(" ", text)).split())
    telling = typed - _NO_SUBJECT - foreign_filler(typed, is_sentence=False)
    stems = english_stems([folded(word) for word in telling])
    return frozenset(pairs | {stem if is_number(stem) else stem[:_STEM_CHARS] for stem in stems})


def is_number(word: str) -> bool:
    return any(character.isdigit() for character in word)


def resemblance(one: str, other: str) -> float:
    """Return Dice's coefficient: 1 for the same key words, and 0 for none in common."""
    first, second = key_words(one), key_words(other)
    return 2 * len(first & second) / (len(first) + len(second) or 1)


def says_nothing(text: str) -> bool:
    """Tell whether a text holds only thanks or a go-ahead."""
    return (FILLER | _ASSENT).issuperset(words(text[:_READ_CHARS]).split())


def is_question(text: str) -> bool:
    """Tell whether a text is one question and nothing else."""
    return re.fullmatch(r"(?:[^.!?。！？؟]|\.\S)*[?？؟]\s*", text) is not None
