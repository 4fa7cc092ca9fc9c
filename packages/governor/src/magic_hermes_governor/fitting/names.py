"""Identifiers and file names, which a model cannot guess once they are out of view."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import accumulate

from ..activity.steps import Step
from ..tokens import text_tokens

NAMES_HEADING = "## Names seen in folded output"

_HALF_LIFE = 100  # messages
_CHARS_FOR_A_NAME = 300  # of output, for each token: what is older would not make the list
_WORD = re.compile(r"(?<![\w-])[A-Za-z_][\w-]{3,79}(?![\w-])(?:\.[a-z]{1,4}\b(?!\())?", re.ASCII)
_PATH = re.compile(r"(?<![\w./-])(?:[\w.-]{1,60}/){1,12}[\w-]{1,60}(?:\.\w{1,8}){1,3}", re.ASCII)
_NOT_PROSE = re.compile(r"[a-z\d][A-Z]|[^\W_][_.-][^\W_]")


def names_in(text: str) -> set[str]:
    words = {word for word in set(_WORD.findall(text)) if _NOT_PROSE.search(word)}
    return words.union(_PATH.findall(text)) if "/" in text else words


def names_seen(steps: Sequence[Step], through: int, in_view: str, tokens: int) -> list[str]:
    """List the names in folded output that came up most, and most lately, and are out of view."""
    if not tokens or not steps:
        return []
    now, worth = steps[-1].result.position, dict[str, float]()
    shown = names_in(in_view)
    sizes = accumulate(len(step.result.message.text) for step in reversed(steps))
    for step in steps[-1 - sum(size <= tokens * _CHARS_FOR_A_NAME for size in sizes) :]:
        given, got = names_in(step.given), names_in(step.output)
        if step.result.position > through:
            shown |= given | got
            continue
        recency = _HALF_LIFE / (_HALF_LIFE + now - step.result.position)
        for name in got:
            worth[name] = worth.get(name, 0) + recency / (len(got) + 10) ** 0.5
        for name in given & worth.keys():
            worth[name] += recency
    chosen = []
    for name in sorted(worth, key=lambda name: (-worth[name], name)):
        if name not in shown:
            if (tokens := tokens - text_tokens(f" {name}")) < 0:
                break
            chosen.append(name)
            shown |= names_in(name)  # a path shows its file's name
    return sorted(chosen)
