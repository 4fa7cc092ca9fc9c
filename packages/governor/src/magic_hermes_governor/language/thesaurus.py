"""List what else someone may have said for an everyday English word."""

from __future__ import annotations

from collections import defaultdict
from functools import cache
from pathlib import Path

from .stems import english_stems


def related(word: str) -> list[str]:
    [stem] = english_stems([word])
    return [other for other, its_stem in _groups().get(stem, {}).items() if its_stem != stem]


@cache
def _groups() -> dict[str, dict[str, str]]:
    """Map each stem to its related words, with their own stems."""
    groups: dict[str, dict[str, str]] = defaultdict(dict)
    for line in Path(__file__).with_name("related_words.txt").read_text("utf-8").splitlines():
        kinds, _, members = line.partition("#")[0].partition(":")
        found = (members or kinds).split()
        for stem in english_stems(kinds.split()):
            groups[stem].update(zip(found, english_stems(found), strict=True))
    return groups
