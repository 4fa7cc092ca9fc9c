"""A search that somebody asked for: its best hits come with what was said about them later."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

from ..journal.facts import Fact
from ..journal.messages import Messages
from ..language.periods import ALL_TIME, Period
from .afterwards import afterwards
from .hit import Hit, is_miss
from .options import SearchOptions
from .results import SOURCES, Search

_FOLLOWED = 5


def search_with_sequels(
    messages: Messages,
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
    asked = Search(messages, text, sources=sources, skip=skip, memories=memories, options=options)
    if not (hits := asked.hits(limit, period)):
        return []
    # A correction counts although it is past the limit or the period.
    later = asked.later_than(min(hit.created for hit in hits[:_FOLLOWED]))
    found = list({hit.ref: hit for hit in (*hits, *later)}.values())
    given = set(skip)
    for at, hit in enumerate(hits if text.strip() else ()):
        if at < _FOLLOWED or (hit.label == "user" and not is_miss([hit])):
            sequels = afterwards(messages, hit, found, options)
            hits[at] = replace(hit, later=tuple(each for each in sequels if each.ref not in given))
            given.update(each.ref for each in sequels)
    return hits
