"""Hold a recap as data, and print it as text that reads the same in a terminal and a chat."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from itertools import groupby
from pathlib import PurePath

from .. import checkpoints
from ..tokens import chars_within
from ..viewer import ScopeKey

LABELS = {
    **checkpoints.LABELS,
    "asked": "Asked",
    "delegated": "Delegated",
    "scheduled": "Scheduled",
    "committed": "Commit",
    "changed": "Changed",
    "ran": "Ran",
    "background": "In the background",
    "memory": "Memory",
    "said": "Said",
    "reply": "Assistant",
    "todo": "To do",
    "note": "Note",
    "unanswered": "Last request",
    "closing": "Last reply",
    "latest": "Last said",
    "later": "Then",
}
"""By the kind of a line."""

NOTES_REMARK = "Goal, Done, Failed, Decided, Open and Next are the assistant's own notes."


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
    """Where the latest conversations stand, oldest first."""
    about: str = ""
    current: list[Line] = field(default_factory=list)
    """What holds now of the subject in `about`."""
    has_earlier: bool = False
    """The period has more before the first of these days."""
    last_days: dict[str, str] = field(default_factory=dict)
    """The date on which each conversation in `open` stood so."""

    @property
    def has_notes(self) -> bool:
        lines = [*self.open, *(line for day in self.days for line in day.lines)]
        return any(line.kind in checkpoints.LABELS for line in lines)

    def standing(self) -> Iterator[tuple[str, list[Line]]]:
        """Yield the lines in `open` for each day and project, under a title."""
        titled = groupby(self.open, lambda at: day_title(self.last_days[at.session], at.project))
        for title, lines in titled:
            yield f"Where it stood on {title}", list(lines)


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
    blocks += ([title, *map(cited, lines)] for title, lines in found.standing())
    if found.current:
        blocks.append([f"Current · {found.about}", *map(cited, found.current)])
    if found.has_notes:
        blocks.append([NOTES_REMARK])
    if not blocks:
        return [
            f"Nothing mentions {found.about}." if found.about else "Nothing happened in that time."
        ]
    return [line for block in blocks for line in ("", *block)][1:]


def recap_text(found: Recap, tokens: int) -> str:
    """Return the end of a recap, as far back as it fits."""
    text = "\n".join(recap_lines(found))
    if (excess := len(text) - chars_within(text, tokens)) > 0:
        return "(The earliest lines are left out.)\n" + text[excess:].partition("\n")[2]
    return text


def day_title(day: str, project: str) -> str:
    return f"{date.fromisoformat(day):%A} {day} · {project}"


def _day(day: Day) -> Iterator[str]:
    yield day_title(day.date, day.project)
    for kind, lines in groupby(day.lines, key=lambda line: line.kind):
        for line in lines:
            yield cited(line)
            if line.result:
                yield f"  → {line.result.text} [{line.result.ref}]"
        if kind in day.omitted:
            yield f"- {LABELS[kind]}: {day.omitted[kind]:,} more"
    if day.is_partial:
        yield "- Only the later part of this day was read in full."


def cited(line: Line) -> str:
    return f"- {LABELS[line.kind]}: {line.text} [{line.ref}]"
