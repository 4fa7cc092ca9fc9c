"""A recap as plain text, which reads the same in a terminal and in a chat."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import date
from itertools import groupby

from ..language.periods import period_between
from .about import timeline
from .days import recap
from .lines import LABELS, Day, Line, Recap
from .sources import Sources

DEFAULT_SINCE = "7d"


def asked_recap(sources: Sources, since: str = "", until: str = "", about: str = "") -> Recap:
    """From what someone typed. A timeline reaches back all the way unless it is told not to."""
    if about:
        return timeline(sources, about, period_between(since, until, sources.zone))
    return recap(
        sources, period_between(since or ("" if until else DEFAULT_SINCE), until, sources.zone)
    )


def recap_lines(found: Recap) -> list[str]:
    blocks = [list(_day(day)) for day in found.days]
    if found.has_earlier:
        blocks.insert(0, ["Earlier history is left out; ask for it with --until."])
    projects = sorted({line.project for line in found.open})
    for project in projects:
        lines = (_cited(line) for line in found.open if line.project == project)
        blocks.append([f"Still open · {project}", *lines])
    if found.current:
        blocks.append([f"Current · {found.about}", *map(_cited, found.current)])
    if not blocks:
        return [
            f"Nothing mentions {found.about}." if found.about else "Nothing happened in that time."
        ]
    return [line for block in blocks for line in ("", *block)][1:]


def _day(day: Day) -> Iterator[str]:
    yield f"{date.fromisoformat(day.date):%A} {day.date} · {day.project}"
    for kind, lines in groupby(day.lines, key=lambda line: line.kind):
        for line in lines:
            yield _cited(line)
            if line.result:
                yield f"  → {line.result.text} [{line.result.ref}]"
        if kind in day.omitted:
            yield f"- {LABELS[kind]}: {day.omitted[kind]:,} more"
    if day.is_partial:
        yield "- Only the later part of this day was read in full."


def _cited(line: Line) -> str:
    return f"- {LABELS[line.kind]}: {line.text} [{line.ref}]"
