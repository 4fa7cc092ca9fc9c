"""Briefs in files, named by their time, project and conversation, and never by anyone's words."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

from ..erasure.quotations import HANDOFF_HEADING
from ..journal.rows import Rows
from ..journal.visibility import Visibility
from .brief import NEXT

_GOAL = re.compile(rf"^## Goal\n- {NEXT}(.*)", re.MULTILINE)
_NOT_IN_A_NAME = re.compile(r"[^\w.-]+")
_NAME_CHARS = 50


class SavedBrief(NamedTuple):
    path: Path
    session: str
    created: float
    goal: str
    """The one that was given with it, if any."""
    is_current: bool
    """Its conversation has not gone on since."""


def save_handoff(text: str, folder: Path, project: str = "") -> Path:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    parts = (time.strftime("%Y-%m-%d-%H%M"), project, _session_in(text))
    name = "-".join(_NOT_IN_A_NAME.sub("-", part)[:_NAME_CHARS] for part in parts if part)
    for number in count(1):
        path = folder / (f"{name}.md" if number == 1 else f"{name}-{number}.md")
        with suppress(FileExistsError):
            descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
            break
    with os.fdopen(descriptor, "wb") as file:
        file.write(text.encode("utf-8", "replace"))
    return path


def saved_briefs(folder: Path, visibility: Visibility) -> list[SavedBrief]:
    """Newest first: those of conversations that the caller may see."""
    return sorted(_read(folder, Rows(visibility)), key=lambda saved: -saved.created)


def _read(folder: Path, rows: Rows) -> Iterator[SavedBrief]:
    for path in folder.glob("*.md"):
        try:
            text, created = path.read_text("utf-8-sig", "replace"), path.stat().st_mtime
        except OSError:  # erased just now
            continue
        for last in rows.of_conversation(_session_in(text), 1):
            goal = found[1] if (found := _GOAL.search(text)) else ""
            # A file's time comes from a coarser clock.
            yield SavedBrief(path, last.conversation, created, goal, last.created <= created + 0.05)


def _session_in(text: str) -> str:
    heading = text.partition("\n")[0]
    return heading.removeprefix(HANDOFF_HEADING) if heading.startswith(HANDOFF_HEADING) else ""
