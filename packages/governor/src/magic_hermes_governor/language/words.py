"""Split text into words and sentences, in scripts with spaces and without."""

from __future__ import annotations

import re
import unicodedata

from ..regex import lazy_pattern

UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
    "\uf900-\ufaff\U00020000-\U0003134f"
)
"""Thai, Lao, Myanmar, Khmer, kana, ideographs and Hangul, for use inside a character class.

They have no spaces to split at, or long compounds.
"""
UNSPACED_RUN = lazy_pattern(f"[{UNSPACED}]+")
SENTENCE_BREAK = lazy_pattern(r"(?<=[.!?;…؟])\s+|(?<=[。！？\n])")

_UNSTORABLE = lazy_pattern("[\0\ud800-\udfff]")
_NOT_AN_ASCII_WORD = lazy_pattern(r"[^a-z0-9]+")
_BETWEEN_WORDS = lazy_pattern(r"[\W_]")


def index_text(text: str) -> str:
    """Prepare a text for the index's tokenizer. Each character of an unspaced script is a word."""
    if text.isascii():
        return text.replace("\0", " ")
    text = unicodedata.normalize("NFKC", _UNSTORABLE.sub(" ", text))
    return UNSPACED_RUN.sub(lambda run: f" {' '.join(run[0])} ", text)


def words(text: str) -> str:
    """Return lower-case words with single spaces between them, split where the index splits."""
    if text.isascii():
        return _NOT_AN_ASCII_WORD.sub(" ", text.lower()).strip()
    return " ".join(_BETWEEN_WORDS.sub(_mark_or_space, index_text(text).lower()).split())


def character_pairs(text: str) -> set[str]:
    """Return the overlapping pairs of characters that stand for words in unspaced scripts."""
    runs = UNSPACED_RUN.findall(text)
    return {run[at : at + 2] for run in runs for at in range(max(len(run) - 1, 1))}


def sentences(text: str) -> list[str]:
    """Split a text into sentences. A line's end and a semicolon end one too."""
    return [sentence for sentence in SENTENCE_BREAK.split(text) if sentence.strip()]


def _mark_or_space(found: re.Match[str]) -> str:
    return found[0] if unicodedata.category(found[0])[0] == "M" else " "
