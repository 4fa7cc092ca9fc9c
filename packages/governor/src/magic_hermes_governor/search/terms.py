"""One thing to look for, both as an FTS5 expression and in a text that is at hand."""

from __future__ import annotations

from functools import lru_cache
from typing import Literal, NamedTuple

from ..language.spelling import folded, variants
from ..language.stems import english_stems
from ..language.words import words


class Term(NamedTuple):
    kind: Literal["word", "part", "related", "order", "whole", "date"]
    """A word of the query; a looser match or a synonym for one; two in a row; all; its date."""
    phrase: str
    """As it was typed."""
    spellings: tuple[str, ...]
    prefixes: tuple[str, ...] = ()

    @property
    def expression(self) -> str:
        """What someone typed is only ever quoted."""
        quoted = [f'"{each}"' for each in self.spellings] + [f'"{p}"*' for p in self.prefixes]
        return " OR ".join(quoted)

    @property
    def is_of_a_word(self) -> bool:
        return self.kind in ("word", "part", "related")

    def is_in(self, stemmed_text: str) -> bool:
        """For a text that went through `stemmed`."""
        return any(needle in stemmed_text for needle in _needles(self))


def stemmed(text: str) -> str:
    """The terms that the index would hold for this text, each with a space on both sides."""
    return f" {' '.join(english_stems(folded(words(text)).split() + variants(text)))} "


@lru_cache(maxsize=1_024)
def _needles(term: Term) -> tuple[str, ...]:
    def spelled(phrase: str) -> str:
        return " ".join(english_stems(folded(phrase).split()))

    return (
        *(f" {spelled(s)} " for s in term.spellings),
        *(f" {spelled(p)}" for p in term.prefixes),
    )
