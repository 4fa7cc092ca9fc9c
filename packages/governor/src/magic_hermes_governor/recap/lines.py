"""Hold a recap as data, and print it as text that reads the same in a terminal and a chat."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from itertools import groupby
from pathlib import PurePath

from ..viewer import ScopeKey

LABELS = {
    "asked": "Asked",
    "delegated": "Delegated",
    "scheduled": "Scheduled",
    "changed": "Changed",
    "failed": "Failed",
    "memory": "Memory",
    "said": "Said",
    "reply": "Assistant",
    "todo": "To do",
    "note": "Note",
    "failing": "Still failing",
    "unanswered": "No answer yet",
    "question": "Waiting for you",
    "latest": "Last said",
    "later": "Then",
}
"""By the kind of a line."""


@dataclass(frozen=True)
class Line:
    """Holds one masked line of text, with nothing that was forgotten."""

    kind: str
    text: str
    ref: str
    created: float
    session: str = ""
    project: str = ""
    result: Line | None = None
    """How a request or a task ended."""


@dataclass(frozen=True)
class Day:
    """Holds what happened on one day in one project."""

    date: str
    scope: str
    project: str
    lines: list[Line]
    omitted: dict[str, int] = field(default_factory=dict)
    """How many more there are of each kind."""
    is_partial: bool = False
    """Only the latest of its requests or tool calls were read."""


@dataclass(frozen=True)
class Recap:
    days: list[Day]
    """Oldest first."""
    open: list[Line] = field(default_factory=list)
    about: str = ""
    current: list[Line] = field(default_factory=list)
    """What holds now of the subject in `about`."""
    has_earlier: bool = False
    """The period has more before the first of these days."""


def project_name(scope: str) -> str:
    key = ScopeKey(scope)
    if key.kind == "project":
        return PurePath(key.name).name
    if key.kind == "named":
        return key.name
    return "no project" if key.kind == "profile" else key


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
