"""A recap as data. Every text in it is one masked line, with nothing that was forgotten."""

from __future__ import annotations

from dataclasses import dataclass, field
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
    """One day in one project."""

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
