"""Choose the conversation to hand over, and keep briefs in files.

A file is named by its time, project and conversation, and never by anyone's words.
"""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from ..erasure.quotations import HANDOFF_HEADING
from ..errors import NotFound
from ..journal.messages import IS_ATTENDED, IS_PROMPT, Messages
from ..journal.state import Slot, read_state
from ..journal.tables import conversation_of
from ..language.periods import ALL_TIME
from .requests import asks_nothing, words_in

NEXT = "Next: "
CONTINUES: Slot[dict[str, Any]] = Slot("continues", {})
"""The conversation that this one goes on from, and for whom its brief was made."""

_PROMPTS_READ = 200
_GREETING_MESSAGES = 2
_LONGEST_CHAIN = 8


def chosen_conversation(messages: Messages, session: str = "") -> str:
    """Return the named conversation, or the latest in which a person did more than say hello."""
    if session:
        named = conversation_of(messages.journal, session) if session.isprintable() else None
        if named and messages.of_conversation(named, 1):
            return named
        raise NotFound(f"there is no session {session!r:.80} in this project")
    for row in messages.during(ALL_TIME, f"{IS_PROMPT} AND {IS_ATTENDED}", _PROMPTS_READ):
        latest = messages.of_conversation(row.conversation, _GREETING_MESSAGES + 1)
        if len(latest) > _GREETING_MESSAGES or not asks_nothing(words_in(row)):
            return row.conversation
    raise NotFound("there is no earlier work in this project")


def chain_to(messages: Messages, conversation: str) -> list[str]:
    """List the conversations that led to this one, oldest first and itself last."""
    chain = [conversation]
    while len(chain) < _LONGEST_CHAIN:
        earlier = read_state(messages.journal, chain[0], CONTINUES).get("source")
        if not earlier or earlier in chain:
            break
        chain.insert(0, earlier)
    return chain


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


def saved_briefs(folder: Path, messages: Messages) -> list[SavedBrief]:
    """List the briefs of the conversations that the caller may see, newest first."""
    return sorted(_read(folder, messages), key=lambda saved: -saved.created)


def _read(folder: Path, messages: Messages) -> Iterator[SavedBrief]:
    for path in folder.glob("*.md"):
        try:
            text, created = path.read_text("utf-8-sig", "replace"), path.stat().st_mtime
        except OSError:  # erased just now
            continue
        for last in messages.of_conversation(_session_in(text), 1):
            goal = found[1] if (found := _GOAL.search(text)) else ""
            # A file's time comes from a coarser clock.
            yield SavedBrief(path, last.conversation, created, goal, last.created <= created + 0.05)


def _session_in(text: str) -> str:
    heading = text.partition("\n")[0]
    return heading.removeprefix(HANDOFF_HEADING) if heading.startswith(HANDOFF_HEADING) else ""
