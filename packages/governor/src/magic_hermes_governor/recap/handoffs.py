"""Choose the conversation to hand over, and keep briefs in files.

A file is named by its time, project and conversation, and never by anyone's words.
"""

from __future__ import annotations

import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from ..attribution.spans import voice_of
from ..erasure.quotations import HANDOFF_HEADING
from ..errors import NotFound
from ..files import replace_file
from ..journal.facts import revised_memories
from ..journal.messages import IS_ATTENDED, IS_PROMPT, Messages
from ..journal.queries import conversation_info
from ..journal.refs import MESSAGE_REF
from ..journal.state import Register, Slot, read_state
from ..language.periods import ALL_TIME
from ..memory.store import MemoryStore
from ..viewer import Reader
from ..viewer.keys import CHAT_GLOB
from .quoting import Quoter
from .requests import asks_nothing, words_in

NEXT = "Next: "
MEMORY_CHARS = 300
CONTINUES: Slot[dict[str, Any]] = Slot("continues", {})
"""The conversation that this one goes on from, and for whom its brief was made."""

_PROMPTS_READ = 200
_GREETING_MESSAGES = 2
_LONGEST_CHAIN = 8
_NAME_CHARS = 50
_REVISED = "handoffs revised"
_IS_PRIVATE = f"(SELECT owner FROM conversations WHERE id = b.conversation) NOT GLOB '{CHAT_GLOB}'"
_GOAL = re.compile(rf"^## Goal\n- {NEXT}(.*)", re.MULTILINE)
_NOT_IN_A_NAME = re.compile(r"[^\w.-]+")
CITING_LINE = re.compile(rf"^- (.*) \[({MESSAGE_REF.pattern})\]\n", re.MULTILINE)
_MEMORY_LINE = re.compile(r"^- #(\d+) .* \[(memory[\w-]+)\]\n", re.MULTILINE)


def chosen_conversation(messages: Messages, session: str = "", person: str = "") -> str:
    """Return the named conversation, or the latest in which the reader did more than say hello.

    A group's conversations are nobody's own work outside that group. Inside it, `person` says
    whose is wanted.
    """
    if session:
        if named := messages.find_conversation(session):
            return named
        raise NotFound(f"there is no session {session!r:.80} in this project")
    if latest := next(own_conversations(messages, person), None):
        return latest
    raise NotFound("there is no earlier work in this project")


def own_conversations(messages: Messages, person: str = "") -> Iterator[str]:
    """Yield the conversations that hold the reader's own work, latest first."""
    is_shared, seen = messages.viewer.is_shared, set[str]()
    kind = f"{IS_PROMPT} AND {IS_ATTENDED}" + ("" if is_shared else f" AND {_IS_PRIVATE}")
    for row in messages.during(ALL_TIME, kind, _PROMPTS_READ):
        if row.conversation in seen or (
            is_shared and person not in ("", voice_of(row.spans).speaker)
        ):
            continue
        latest = messages.of_conversation(row.conversation, _GREETING_MESSAGES + 1)
        if len(latest) > _GREETING_MESSAGES or not asks_nothing(words_in(row)):
            seen.add(row.conversation)
            yield row.conversation


def chain_to(messages: Messages, conversation: str) -> list[str]:
    """List the conversations that led to this one, oldest first and itself last."""
    chain = [conversation]
    while len(chain) < _LONGEST_CHAIN:
        earlier = read_state(messages.journal, chain[0], CONTINUES).get("source")
        if not earlier or earlier in chain:
            break
        chain.insert(0, earlier)
    return chain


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


def handoff_folder(journal_path: Path) -> Path:
    return journal_path.with_name("handoffs")


def revised(text: str, messages: Messages, *, keeps_unseen: bool = False) -> str:
    """Return a brief without the sentences that say what was forgotten or corrected since.

    A line also goes when the viewer cannot see its message any more, unless `keeps_unseen`.
    """
    cited = {each.ref: each for each in messages.named([r for _, r in CITING_LINE.findall(text)])}
    quoter = Quoter(messages, keeps_corrected=False)

    def checked(line: re.Match[str]) -> str:
        if line[2] not in cited:
            return line[0] if keeps_unseen else ""
        words = quoter.current(line[1], cited[line[2]])[0]
        return f"- {words} [{line[2]}]\n" if words else ""

    return CITING_LINE.sub(checked, text)


def revise_saved(messages: Messages, open_memories: Callable[[], MemoryStore]) -> None:
    """Bring the saved briefs up to date, if a memory of this viewer's was changed or forgotten.

    A change reaches the viewer's own briefs, and those of everyone who shares the memory's scope.
    """
    journal, viewer = messages.journal, messages.viewer
    if not (journal.path and (folder := handoff_folder(journal.path)).is_dir()):
        return
    revision = sum(revised_memories(journal, viewer.readable_keys).values())
    register, key = Register(journal, _REVISED), " ".join(viewer.readable_keys)
    if revision == register.read().get(key, 0):
        return
    memories = {memory.id: memory for memory in open_memories().all()}

    def current(line: re.Match[str]) -> str:
        memory = memories.get(int(line[1]))
        if memory is None or (memory.active and memory.ref == line[2]):
            return line[0]
        text = Quoter(messages).plain(memory.content, MEMORY_CHARS)
        return f"- #{memory.id} {text} [{memory.ref}]\n" if memory.active else ""

    for path, text, created in _files(folder):
        if not (info := conversation_info(journal, _session_in(text))):
            continue
        if info.owner in viewer.readers:
            theirs = viewer.everywhere()
        elif info.scope in viewer.readable_keys:
            theirs = replace(viewer, reader=Reader(info.owner), other_scopes=()).everywhere()
        else:
            continue
        new = _MEMORY_LINE.sub(current, revised(text, Messages(journal, theirs), keeps_unseen=True))
        if new != text:
            replace_file(path, [new.encode("utf-8", "replace")])
            os.utime(path, (created, created))  # it dates the brief
    register.write(key, revision)


def _files(folder: Path) -> Iterator[tuple[Path, str, float]]:
    for path in folder.glob("*.md"):
        try:
            text, created = path.read_text("utf-8-sig", "replace"), path.stat().st_mtime
        except OSError:  # erased just now
            continue
        yield path, text, created


def _read(folder: Path, messages: Messages) -> Iterator[SavedBrief]:
    for path, text, created in _files(folder):
        for last in messages.of_conversation(_session_in(text), 1):
            goal = found[1] if (found := _GOAL.search(text)) else ""
            # A file's time comes from a coarser clock.
            yield SavedBrief(path, last.conversation, created, goal, last.created <= created + 0.05)


def _session_in(text: str) -> str:
    heading = text.partition("\n")[0]
    return heading.removeprefix(HANDOFF_HEADING) if heading.startswith(HANDOFF_HEADING) else ""
