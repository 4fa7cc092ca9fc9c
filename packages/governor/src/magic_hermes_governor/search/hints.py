"""Hints are moving to the one search."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

from ..journal.visibility import Visibility


class Hint(NamedTuple):
    ref: str
    source: str
    text: str
    shared: str


def relevant_to(message: str, visibility: Visibility, in_view: Collection[str]) -> list[Hint]:
    return []
