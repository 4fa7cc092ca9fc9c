"""A search that somebody asked for: its best hits come with what was said about them later."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial

from ..journal.facts import Fact
from ..journal.visibility import Visibility
from .afterwards import afterwards
from .hit import Hit, is_miss
from .options import SearchOptions
from .period import ALL_TIME, Period
from .results import SOURCES, search

_FOLLOWED = 5
_LATER_CANDIDATES = 16
_LATER_BAR = 0.3


def search_with_sequels(
    visibility: Visibility,
    text: str,
    *,
    limit: int,
    sources: Collection[str] = SOURCES,
    skip: Collection[str] = (),
    memories: Sequence[Fact],
    options: SearchOptions,
    period: Period = ALL_TIME,
) -> list[Hit]:
    """Each sequel is given once, with the first hit that it bears on."""
    find = partial(search, visibility, text, skip=skip, options=options)
    hits = find(limit=limit, sources=sources, memories=memories, period=period)
    if not hits or not text.strip():
        return hits
    # A correction counts although it is past the limit or the period.
    later = find(
        limit=_LATER_CANDIDATES,
        sources=["message"],
        period=Period(min(hit.created for hit in hits[:_FOLLOWED])),
        bar=_LATER_BAR,
    )
    found = list({hit.ref: hit for hit in (*hits, *later)}.values())
    given = set(skip)
    for at, hit in enumerate(hits):
        if at < _FOLLOWED or not is_miss([hit]):
            sequels = afterwards(visibility, hit, found, options)
            hits[at] = replace(hit, later=tuple(each for each in sequels if each.ref not in given))
            given.update(each.ref for each in sequels)
    return hits
