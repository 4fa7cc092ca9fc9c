"""Turn whatever someone typed into an FTS5 expression. Their text is only ever quoted."""

from __future__ import annotations

import re
import unicodedata

from ..journal.index import UNSPACED, terms

MAX_WORDS = 64
_RUNS = re.compile(f"[{UNSPACED}]+|[^\\s{UNSPACED}]+")
_UNSPACED_START = re.compile(f"[{UNSPACED}]")
_FILLER = frozenset(
    """a about an and are as at be by can did do does for from had has have how i in is it its me my
    of on or that the their this to was we were what when where which who why will with would you
    your""".split()  # noqa: SIM905
)


class Query:
    def __init__(self, text: str) -> None:
        runs = _RUNS.findall(unicodedata.normalize("NFKC", text))[:MAX_WORDS]
        phrases = [phrase for run in runs for phrase in _phrases(run) if phrase]
        telling = [phrase for phrase in phrases if phrase not in _FILLER] or phrases
        self.phrases = list(dict.fromkeys(telling))[:MAX_WORDS]
        """A path or a snake_case name is one phrase; unspaced text is overlapping pairs."""
        self._whole = words(" ".join(runs))

    def expression(self) -> str:
        """Any phrase matches, and the whole query in order counts once more."""
        return _any_of([*self.phrases, self._whole])

    def loose_expression(self) -> str:
        """Any single word matches, also as a prefix."""
        parts = dict.fromkeys(word for phrase in self.phrases for word in phrase.split())
        return " OR ".join(f'"{word}"*' for word in list(parts)[:MAX_WORDS])

    def weight_in(self, line: str) -> int:
        """How much of the query a line shows. Endings are ignored, as the index stems words."""
        shown = words(line)
        whole = sum(3 * len(phrase) for phrase in self.phrases if phrase in shown)
        stems = (word[: max(4, len(word) - 3)] for p in self.phrases for word in p.split())
        return whole + sum(len(stem) for stem in stems if stem in shown)


def words(text: str) -> str:
    """Lower-case words with single spaces between them, split where the index splits."""
    kept = (c if unicodedata.category(c)[0] in "LNM" else " " for c in terms(text).lower())
    return " ".join("".join(kept).split())


def _phrases(run: str) -> list[str]:
    if len(run) > 2 and _UNSPACED_START.match(run):
        return [words(run[at : at + 2]) for at in range(len(run) - 1)]
    return [words(run)]


def _any_of(phrases: list[str]) -> str:
    return " OR ".join(f'"{phrase}"' for phrase in dict.fromkeys(phrases))
