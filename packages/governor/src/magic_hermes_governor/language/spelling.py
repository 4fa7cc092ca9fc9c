"""Spellings that the index's tokenizer keeps apart, and the parts of compounds.

Nothing here uses the stemmer. Removing a message needs the very terms that were added, so they
must not change with a library's release.
"""

from __future__ import annotations

import re
import unicodedata

from ..regex import lazy_pattern

TAIL = "\ue001"
"""Starts a term that is the end of a longer word. Nobody types it."""
TAIL_CHARS = 12

_LETTERS = str.maketrans(
    {"ł": "l", "ø": "o", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe", "ى": "ي", "ـ": None}
)
_POINTS = "\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7\u064b-\u065f\u0670"  # Hebrew, Arabic
_MARKS = lazy_pattern(f"(?!(?<=и)\u0306)[\u0300-\u036f{_POINTS}]")  # й is a letter of its own
_WORD = lazy_pattern(f"(?:[^\\W_]|[\u0300-\u036f{_POINTS}])+")
# The tokenizer drops the accents of Latin letters by itself.
_KEPT_APART = lazy_pattern(
    "[ßẞłŁøØđĐıæÆœŒёЁїЇ\u0301\u0386-\u0390\u03aa-\u03b0\u03c2\u03ca-\u03ce\u1f00-\u1fff"
    f"\u0622-\u0626\u0640\u0649{_POINTS}]"
)
_ENGLISH_WORD = (
    r"\b(?:the|and|you|that|this|with|what|when|which|where|who|why|how|did|does|have|has|it|of"
    r"|for|are|our|your|from|about|should|would|can|is)\b"
)
_ENGLISH = lazy_pattern(_ENGLISH_WORD, re.IGNORECASE)
_ENGLISH_IN_LOWER_ASCII = lazy_pattern(_ENGLISH_WORD, re.ASCII)  # twice as fast
_COMPOUNDING = lazy_pattern(r"[äöüßå]|\b(?:der|das|und|ist|nicht|ich|ein|eine|wir|het|een|och)\b")
_LONG_WORD = lazy_pattern(r"\b[A-ZÄÖÜa-zäöüå][a-zäöüßå]{6,40}\b")
_LONG_NOUN = lazy_pattern(r"[A-ZÄÖÜ][a-zäöüß]{6,40}\b")
_LONGER_THAN_ENGLISH = 11
_SHORTEST_PART = 3


def folded(text: str) -> str:
    """Return the text without case or accents."""
    if text.isascii():
        return text.lower()
    plain = _MARKS.sub("", unicodedata.normalize("NFD", text.casefold()))
    return unicodedata.normalize("NFC", plain.translate(_LETTERS))


def looks_english(text: str) -> bool:
    if text.isascii():
        return _ENGLISH_IN_LOWER_ASCII.search(text.lower()) is not None
    return _ENGLISH.search(text) is not None


def variants(text: str) -> list[str]:
    """Return the terms by which this text should be found besides its own words."""
    found = []
    if not text.isascii() and _KEPT_APART.search(text):
        found = [folded(word) for word in _WORD.findall(text) if _KEPT_APART.search(word)]
    for word in map(folded, _possible_compounds(text)):
        starts = range(_SHORTEST_PART, len(word) - _SHORTEST_PART + 1)
        found += [TAIL + word[start : start + TAIL_CHARS] for start in starts]
    return list(dict.fromkeys(found))


def _possible_compounds(text: str) -> list[str]:
    """Return the long words of German and its neighbours, or those that may be German nouns."""
    if not looks_english(text):
        return (_LONG_WORD if _COMPOUNDING.search(text) else _LONG_NOUN).findall(text)
    return [
        w for w in _LONG_NOUN.findall(text) if len(w) >= _LONGER_THAN_ENGLISH or not w.isascii()
    ]
