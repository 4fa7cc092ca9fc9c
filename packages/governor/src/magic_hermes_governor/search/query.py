"""Read whatever someone typed as terms. There are no operators."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Collection, Iterable
from datetime import date, timedelta
from functools import lru_cache
from itertools import pairwise
from typing import Literal, NamedTuple

from ..journal import index
from ..journal.index import date_term
from ..language import english
from ..language.filler import foreign_filler
from ..language.periods import first_date
from ..language.spelling import TAIL, TAIL_CHARS, folded, looks_english, variants
from ..language.stems import Vocabulary, english_stems, other_forms, script, stems
from ..language.words import UNSPACED, words
from ..message import Message
from ..regex import lazy_pattern

MAX_PHRASES = 32
MAX_CHARS = 4_000
_MAX_PAIRS = 4
_MAX_IN_A_ROW = 12
_SHORTEST_PREFIX = 3
_SHORTEST_PART = 4
_LONG_WORD = 12
_COMPOUND_CHARS = range(7, 41)
_MIDDLE_CHARS = range(5, 11)
_RUNS = lazy_pattern(f"[{UNSPACED}]+|[^\\s{UNSPACED}]+")
_UNSPACED_START = lazy_pattern(f"[{UNSPACED}]")
_CLITIC = lazy_pattern(
    r"\b\w+n['’]t\b|(?<=\w)['’](?:s|d|m|ll|re|ve)\b|\b(?:[dlj]|qu)['’](?=\w)", re.IGNORECASE
)
# A path, a dotted, snake_case or camelCase name, a hash, or a code such as TS2305 or ENOENT.
_LITERAL = lazy_pattern(
    r"\w[_/\\]\w|\w\w[.:]+\w\w|[a-z][A-Z]|[A-Za-z]\d\d|\d[a-f]\d|\bE[A-Z]{4,}\b"
)
_DAYS_AROUND = range(-1, 8)  # a day early for time zones; people tell of things for a week after
_YEARS_BACK = 10
# As in "Ann: hello", "[8 May, 13:56] Ann: hello", "Ann (8 May): hello" or "[Ann] hello".
_LABEL = lazy_pattern(
    r"(?:[\[(][^\])\n]{1,60}[\])]:? )?([^\W\d]+(?: [^\W\d]+)?)(?: \([^)\n]{1,60}\))?: "
    r"|\[([^\]\n]{1,40})\]:? "
)
_LEAST_MESSAGES = 2  # with a label in the text; once, it is "Note: " or "Error: "


class Query:
    def __init__(self, text: str, ignored: Collection[str] = (), most: int = MAX_PHRASES) -> None:
        """Unlike filler, `ignored` words do not count even when there are no others."""
        self._ignored, self._most = ignored, most
        self.text = text = unicodedata.normalize("NFKC", text[:MAX_CHARS])
        runs = _RUNS.findall(_CLITIC.sub("", english.ASKING.sub("what ", text)))
        self._typed = [phrase for run in runs for phrase in _phrases(run) if phrase]
        self._is_english = looks_english(text)
        self._has_accents = not words(text).isascii()
        is_sentence = self._has_accents or text.rstrip().endswith("?")
        foreign = frozenset() if self._is_english else foreign_filler(self._typed, is_sentence)
        filler = english.FILLER | foreign
        plain = sum(phrase.isascii() for phrase in self._typed) >= len(self._typed) / 2
        self.may_be_english = plain and (self._is_english or not (self._has_accents or foreign))
        counted = [p for p in self._typed if not all(word in ignored for word in p.split())]
        telling = [phrase for phrase in counted if phrase not in filler]
        phrases = list(dict.fromkeys(telling if telling or ignored else counted))
        if len(phrases) > most:  # a request comes before or after what it is about
            del phrases[most // 2 : -most // 2]
        self.phrases = phrases
        """A path or a snake_case name is one phrase; unspaced text is overlapping pairs."""
        self.literals = {words(run) for run in runs if _LITERAL.search(run)}
        """The phrases that look copied from a program."""
        self.words = words(text).split()
        self.asks_when = bool(english.ASKS_WHEN.search(text.lower()))

    def reworded(self, text: str) -> Query:
        """Make a query of a part of this one's text, in which filler alone counts for nothing."""
        return Query(text, self._ignored or english.FILLER, self._most)

    def terms(self, vocabulary: Vocabulary) -> list[Term]:
        """Return a term for each phrase, for phrases that stand in a row, and for a date."""
        found = [self._word(phrase, vocabulary) for phrase in self.phrases]
        spaced = {phrase for phrase in self.phrases if not is_unspaced(phrase)}
        pairs = [" ".join(pair) for pair in pairwise(self._typed) if spaced.issuperset(pair)]
        whole = " ".join(self.words[:_MAX_IN_A_ROW])
        for pair in dict.fromkeys(pairs[:_MAX_PAIRS]):
            if pair not in (whole, *self.phrases):
                found.append(Term("order", pair, (pair,)))
        if self.phrases and whole not in self.phrases:
            found.append(Term("whole", whole, (whole,)))
        if dates := date_terms(self.text.lower()):
            found.append(Term("date", "", tuple(dates)))
        return found

    def looser(self, term: Term, is_missing: bool, vocabulary: Vocabulary) -> list[Term]:
        """Return other ways to look for a word. A term of the kind "word" takes its place."""
        parts = [word for word in dict.fromkeys(term.phrase.split()) if word not in english.FILLER]
        if len(parts) != 1 or " " in term.phrase or is_unspaced(term.phrase):
            return [_started(word) for word in parts] if is_missing else []
        word = term.phrase
        if not word.isalpha() or script(word) != "LATIN":
            return [_started(word)] if is_missing else []
        if self._is_english and not is_missing:
            return []
        spellings = (*term.spellings, *other_forms(word, vocabulary))
        plain = folded(word)
        stem = min(
            (s for s in sorted(stems(word)) if len(s) > _SHORTEST_PART), key=len, default=plain
        )
        prefixes = [TAIL + stem[:TAIL_CHARS]] if len(stem) >= _SHORTEST_PREFIX else []
        if len(plain) >= (_SHORTEST_PREFIX if is_missing else _SHORTEST_PART):
            prefixes.append(plain)
        if not is_missing:
            return [Term("part", word, spellings, tuple(prefixes))]
        stands_in = not self._is_english and len(plain) >= _SHORTEST_PART
        term = Term("word" if stands_in else "part", word, spellings, tuple(prefixes))
        is_noun = not self.may_be_english or word.capitalize() in self.text
        may_be_compound = len(word) in _COMPOUND_CHARS and (is_noun or len(word) > _LONG_WORD)
        return [term, *_parts(word)] if may_be_compound and not self._is_english else [term]

    def _word(self, phrase: str, vocabulary: Vocabulary) -> Term:
        spellings = [*english.forms(phrase), folded(phrase)]
        is_foreign = not phrase.isascii() or (self._has_accents and not self._is_english)
        if is_foreign and " " not in phrase and not is_unspaced(phrase):
            spellings += other_forms(phrase, vocabulary)
        return Term("word", phrase, tuple(filter(None, dict.fromkeys(spellings))))


def is_unspaced(text: str) -> bool:
    return bool(_UNSPACED_START.match(text))


def _phrases(run: str) -> list[str]:
    if len(run) > 2 and is_unspaced(run):
        return [words(run[at : at + 2]) for at in range(len(run) - 1)]
    return [words(run)]


def _started(word: str) -> Term:
    if len(word) < _SHORTEST_PREFIX:
        return Term("part", word, (word,))
    return Term("part", word, (), (word,))


def _parts(compound: str) -> list[Term]:
    """Return terms for the words that a compound may start with, end with or contain."""
    plain = folded(compound)
    cuts = range(_SHORTEST_PART, len(plain) - _SHORTEST_PREFIX + 1)
    middles = [plain[start:end] for start in cuts for end in cuts if end - start in _MIDDLE_CHARS]
    parts = ([plain[:cut] for cut in cuts], [plain[cut:] for cut in cuts], middles)
    return [Term("part", compound, tuple(each)) for each in parts if each]


class Term(NamedTuple):
    """Names one thing to look for, in the index or in a text that is at hand."""

    kind: Literal["word", "part", "related", "order", "whole", "date"]
    """A word of the query; a looser match or a synonym for one; two in a row; all; its date."""
    phrase: str
    """As it was typed."""
    spellings: tuple[str, ...]
    prefixes: tuple[str, ...] = ()

    @property
    def expression(self) -> str:
        """Return the term for FTS5. What someone typed is always quoted."""
        quoted = [f'"{each}"' for each in self.spellings] + [f'"{p}"*' for p in self.prefixes]
        return " OR ".join(quoted)

    @property
    def is_of_a_word(self) -> bool:
        return self.kind in ("word", "part", "related")

    def is_in(self, stemmed_text: str) -> bool:
        """Say whether a text that went through `stemmed` holds this term."""
        return any(needle in stemmed_text for needle in _needles(self))


def stemmed(text: str) -> str:
    """Return the terms that the index would hold for this text, each between spaces."""
    return f" {' '.join(english_stems(folded(words(text)).split() + variants(text)))} "


@lru_cache(maxsize=1_024)
def _needles(term: Term) -> tuple[str, ...]:
    def spelled(phrase: str) -> str:
        return " ".join(english_stems(folded(phrase).split()))

    return (
        *(f" {spelled(s)} " for s in term.spellings),
        *(f" {spelled(p)}" for p in term.prefixes),
    )


def date_terms(text: str) -> list[str]:
    """Return the index's terms for the first date in this lower-case text."""
    if not (found := first_date(text)):
        return []
    year, month, day = found
    now = date.today().year
    years = [year] if year else range(now - _YEARS_BACK, now + 1)
    return [term for each in years for term in _terms(each, month, day)]


def _terms(year: int, month: int, day: int) -> list[str]:
    if not day:
        return [date_term(year, month)]
    try:
        days = [date(year, month, day) + timedelta(offset) for offset in _DAYS_AROUND]
    except (ValueError, OverflowError):
        return []
    return [date_term(near.year, near.month, near.day) for near in days]


def speaker_of(message: Message) -> list[str]:
    """Return the words of the speaker's name, where a chat among several people gives it."""
    name = index.speaker(message)
    if not name and message.role != "tool" and (label := _LABEL.match(message.text)):
        name = label[1] or label[2]
    return words(name).split() if name else []


def without_label(text: str) -> str:
    return text[label.end() :] if (label := _LABEL.match(text)) else text


def named_in(query: Query, messages: Iterable[Message]) -> list[str]:
    """Return the words of the query that name a speaker of these messages."""
    spoken = [word for message in messages for word in speaker_of(message)]
    names = [word for word in dict.fromkeys(query.words) if word not in english.FILLER]
    return [word for word in names if spoken.count(word) >= _LEAST_MESSAGES]


def without_names(text: str, names: Collection[str]) -> str:
    """Remove speakers' names. To a model, a name points at what others said to that person."""
    if not names:
        return text
    named = lazy_pattern(rf"\b(?:{'|'.join(map(re.escape, names))})\b(?:['’]s)?", re.IGNORECASE)
    return " ".join(named.sub("", text).split()) or text
