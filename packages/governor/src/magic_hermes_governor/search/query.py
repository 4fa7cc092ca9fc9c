"""Turn whatever someone typed into FTS5 expressions. Their text is only ever quoted."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable
from itertools import pairwise
from typing import Literal, NamedTuple

from ..journal.index import UNSPACED, terms
from . import english
from .dates import date_terms

MAX_PHRASES = 32
_MAX_CHARS = 4_000
_MAX_PAIRS = 4
_MAX_IN_A_ROW = 8
_SHORTEST_PREFIX = 3
_RUNS = re.compile(f"[{UNSPACED}]+|[^\\s{UNSPACED}]+")
_UNSPACED_START = re.compile(f"[{UNSPACED}]")
_CLITIC = re.compile(r"(?<=\w)['’](?:s|d|m|ll|re|ve)\b")
_NOT_A_WORD = re.compile(r"[^a-z0-9]+")


class Term(NamedTuple):
    expression: str
    kind: Literal["word", "part", "order", "date"]
    phrase: str = ""


class Query:
    def __init__(self, text: str) -> None:
        text = unicodedata.normalize("NFKC", text[:_MAX_CHARS]).lower()
        runs = _RUNS.findall(_CLITIC.sub("", text))
        self._typed = [phrase for run in runs for phrase in _phrases(run) if phrase]
        telling = [phrase for phrase in self._typed if phrase not in english.FILLER]
        self.phrases = list(dict.fromkeys(telling or self._typed))[:MAX_PHRASES]
        """A path or a snake_case name is one phrase; unspaced text is overlapping pairs."""
        self.words = words(text).split()
        self.asks_when = bool(english.ASKS_WHEN.search(text))
        self._whole = " ".join(self.words) * (len(self.words) <= _MAX_IN_A_ROW)
        self._dates = date_terms(text)

    def terms(self) -> list[Term]:
        """Each phrase; then phrases in their order, which make a match a better one; a date."""
        found = [Term(_any_of(forms(phrase)), "word", phrase) for phrase in self.phrases]
        spaced = {phrase for phrase in self.phrases if not is_unspaced(phrase)}
        in_order = [" ".join(pair) for pair in pairwise(self._typed) if spaced.issuperset(pair)]
        for phrase in dict.fromkeys([*in_order[:_MAX_PAIRS], self._whole]):
            if phrase and phrase not in self.phrases:
                found.append(Term(_any_of([phrase]), "order"))
        return found + [Term(_any_of(self._dates), "date")] * bool(self._dates)


def words(text: str) -> str:
    """Lower-case words with single spaces between them, split where the index splits."""
    if text.isascii():
        return _NOT_A_WORD.sub(" ", text.lower()).strip()
    kept = (c if unicodedata.category(c)[0] in "LNM" else " " for c in terms(text).lower())
    return " ".join("".join(kept).split())


def is_unspaced(text: str) -> bool:
    return bool(_UNSPACED_START.match(text))


def loosened(phrases: Iterable[str]) -> list[Term]:
    """Each single word of these phrases, also as a prefix."""
    parts = dict.fromkeys(word for phrase in phrases for word in phrase.split())
    return [
        Term(_any_of([word]) + "*" * (len(word) >= _SHORTEST_PREFIX), "part", word)
        for word in [word for word in parts if word not in english.FILLER][:MAX_PHRASES]
    ]


def forms(phrase: str) -> list[str]:
    return english.FORMS.get(phrase, [phrase])


def _phrases(run: str) -> list[str]:
    if len(run) > 2 and is_unspaced(run):
        return [words(run[at : at + 2]) for at in range(len(run) - 1)]
    return [words(run)]


def _any_of(phrases: Iterable[str]) -> str:
    return " OR ".join(f'"{phrase}"' for phrase in phrases)
