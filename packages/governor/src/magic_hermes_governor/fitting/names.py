"""Identifiers and file names, which a model cannot guess once they are out of view."""

from __future__ import annotations

import re

NAMES_HEADING = "## Names seen in folded output"

_WORD = re.compile(r"(?<![\w-])[A-Za-z_][\w-]{3,79}(?![\w-])(?:\.[a-z]{1,4}\b(?!\())?", re.ASCII)
_PATH = re.compile(r"(?<![\w./-])(?:[\w.-]{1,60}/){1,12}[\w-]{1,60}(?:\.\w{1,8}){1,3}", re.ASCII)
_NOT_PROSE = re.compile(r"[a-z\d][A-Z]|[^\W_][_.-][^\W_]")


def names_in(text: str) -> set[str]:
    words = {word for word in set(_WORD.findall(text)) if _NOT_PROSE.search(word)}
    return words.union(_PATH.findall(text)) if "/" in text else words
