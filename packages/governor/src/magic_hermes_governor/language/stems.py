"""Other forms of a word, in whatever language it may be.

A journal mixes languages and a message is too short to tell its own, so the index holds words as
they were written. Here we look among them for those that share a stem with a word of the query.
"""

from __future__ import annotations

import re
import threading
import unicodedata
from collections.abc import Callable, Iterable
from functools import cache, lru_cache

import Stemmer

from .spelling import folded

Vocabulary = Callable[[str], Iterable[str]]
"""Gives the known words that start with a prefix."""

_LANGUAGES = {
    "LATIN": (
        *("german", "dutch", "swedish", "french", "spanish", "portuguese", "italian"),
        *("polish", "czech", "finnish", "turkish"),
    ),
    "CYRILLIC": ("russian",),
    "GREEK": ("greek",),
    "ARABIC": ("arabic",),
    "ARMENIAN": ("armenian",),
    "DEVANAGARI": ("hindi",),
    "TAMIL": ("tamil",),
}
# The article, conjunctions and prepositions that are written as part of the next word.
_PROCLITICS = {
    "ARABIC": ("ال", "وال", "بال", "كال", "فال", "لل", "ولل", "و", "ب", "ل"),
    "HEBREW": (*"הובלמשכ", "וה", "וב", "ול", "ומ", "שה", "שב", "של", "מה", "כש"),
}
# Where a Polish, French or Russian ending changes its stem, which the stemmers leave alone.
_ALTERNATIONS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        *((r"ce$", "ka"), (r"k[aię]$", "ce"), (r"dze$", "ga"), (r"g[aię]$", "dze")),
        *((r"dzie$", "d"), (r"d[auy]?$", "dzie"), (r"cie$", "t"), (r"t[aouy]?$", "cie")),
        *((r"rze$", "r"), (r"r[aouy]?$", "rze"), (r"ek$", "ka"), (r"k[aiu]$", "ek"), (r"ow$", "")),
        (r"al$", "aux"),
        (r"[ео]([кцнл])ь?$", r"\1а"),
        (r"(?<=[^аеиоуыэюя])([кцнл])(?:[аеиуыя]|о[вм]|ами?|ах)$", r"е\1"),
        (r"(?<=[^аеиоуыэюя])([кцнл])(?:[аеиуыя]|о[вм]|ами?|ах)$", r"о\1"),
    )
]
_SHORTEST = 3
_LONGEST_ENDING = 4
_MOST_FORMS = 24
_stemming = threading.Lock()  # a stemmer has one buffer


def script(word: str) -> str:
    return unicodedata.name(word[0], "").partition(" ")[0]


def other_forms(word: str, vocabulary: Vocabulary) -> list[str]:
    """Return a word's other forms, without case or accents. A form that is no word is harmless."""
    if len(word) < _SHORTEST or not unicodedata.category(word[-1]).startswith(("L", "M")):
        return []
    plain = folded(word)
    if not plain:
        return []
    proclitics = _PROCLITICS.get(script(plain), ())
    bases = [plain, *(plain[len(p) :] for p in proclitics if plain.startswith(p))]
    bases = [base for base in bases if len(base) >= _SHORTEST]
    bases += [new for old, to in _ALTERNATIONS if (new := old.sub(to, plain)) != plain]
    bases = [base for base in bases if len(base) >= _SHORTEST]
    wanted = stems(word).union(*map(stems, bases))
    roots = [s for s in wanted if not any(s != other and s.startswith(other) for other in wanted)]
    known = [
        other
        for root in sorted(roots)
        for start in dict.fromkeys(["", *proclitics[:1]])
        for other in vocabulary(start + root)
        if _is_form(other.removeprefix(start), root, wanted)
    ]
    prefixed = [proclitic + base for base in bases if proclitics for proclitic in ("", *proclitics)]
    # The index has cut English endings off: it holds "Haus" as "hau".
    cut = [stem for stem in sorted(wanted) if stem.endswith(("s", "e", "y"))]
    return [f for f in dict.fromkeys([*known[:_MOST_FORMS], *prefixed, *cut]) if f != plain]


@lru_cache(maxsize=4_096)
def stems(word: str) -> frozenset[str]:
    """Return the word, and its stem in each language of its script."""
    found = {word}
    with _stemming:
        for stemmer in map(_stemmer, _LANGUAGES.get(script(word), ())):
            once = stemmer.stemWord(word)
            found.add(once)
            if script(word) != "LATIN" and len(twice := stemmer.stemWord(once)) > _SHORTEST:
                found.add(twice)  # Russian "канал" loses its л, and "каналом" keeps it
    shortest = max(_SHORTEST, len(word) - _LONGEST_ENDING - 1)
    return frozenset(plain for stem in found if len(plain := folded(stem)) >= shortest)


def english_stems(words: list[str]) -> list[str]:
    """Stem words as the index does."""
    with _stemming:
        return list(_stemmer("porter").stemWords(words))


def _is_form(word: str, root: str, wanted: frozenset[str]) -> bool:
    if not word or len(word) > len(root) + 2 * _LONGEST_ENDING:
        return False
    # The index has no accents, and the Polish stemmer knows this ending only with one.
    return not wanted.isdisjoint(stems(word)) or word.removesuffix("ow") in wanted


@cache
def _stemmer(language: str) -> Stemmer.Stemmer:
    return Stemmer.Stemmer(language, 0)
