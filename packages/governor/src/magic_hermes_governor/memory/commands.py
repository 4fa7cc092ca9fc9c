"""What the user does with memories, from the shell or from a chat, and what they are told."""

from __future__ import annotations

import re
import time
from collections.abc import Iterator, Sequence
from datetime import datetime, tzinfo
from typing import NamedTuple

from ..errors import NotFound, ToolError
from ..journal.facts import Fact
from ..journal.refs import FACT_REF
from ..secrets.redaction import mask
from . import changes
from .changes import Change
from .prompt import fact_line
from .store import MemoryStore

RECENT_DAYS = 7

_NAME = re.compile(rf"#?(\d{{1,15}})|(?=memory){FACT_REF.pattern}")
_CHANGE = re.compile(r"#?(\d{1,15})(?:\.(\d{1,9}))?")
_DAY_SECONDS = 86_400


class Answer(NamedTuple):
    lines: list[str]
    memories: Sequence[Fact] = ()
    changes: Sequence[Change] = ()


class MemoryCommands:
    def __init__(self, store: MemoryStore, zone: tzinfo | None, *, in_chat: bool) -> None:
        self._store, self._zone = store, zone
        self._forget = "/ctx-forget" if in_chat else "magic-hermes forget"
        self._memories = "/ctx-memories" if in_chat else "magic-hermes memories"

    def remember(self, text: str, category: str) -> Answer:
        saved = self._store.write(text, category)
        lines = [f"Remembered in {saved.holder}:", self._line(saved)]
        for other in self._store.similar(saved):
            offer = f"If it replaces this one, `{self._forget} {other.id}`:"
            lines += [offer, self._line(other)]
        return Answer(lines, [saved])

    def named(self, name: str, *, active: bool = True) -> Fact:
        """By its number, or by a ref, which means that very wording."""
        if not (named := _NAME.fullmatch(name.strip())):
            raise ToolError(f"{name!r} is not a memory's number or ref")
        for memory in self._store.active() if active else self._store.all():
            if memory.ref == named[0] or memory.id == int(named[1] or 0):
                return memory
        scope = self._store.viewer.scope.key
        raise NotFound(f"there is no memory {named[0]} in {scope}; see `{self._memories}`")

    def forget(self, name: str) -> Answer:
        memory = self.named(name)
        self._store.retire([memory.id])
        return Answer([f"Forgotten in {memory.holder}:", self._line(memory)], [memory])

    def listing(self, *, with_forgotten: bool) -> Answer:
        store = self._store
        memories = sorted(store.all() if with_forgotten else store.active())
        own = [self._line(memory) for memory in memories if memory.holder == store.viewer.scope.key]
        lines = own or [f"No memories in {store.viewer.scope.key}."]
        for scope in store.viewer.other_scopes:
            if found := [self._line(memory) for memory in memories if memory.holder == scope.key]:
                lines += ["", f"From {scope.key}:", *found]
        if store.viewer.is_owner:
            lines += self._host_lines()
        return Answer(lines, memories)

    def history(self, name: str) -> Answer:
        return self._told(changes.history(self._store, self.named(name, active=False).id))

    def recent(self, days: int) -> Answer:
        found = changes.recent_changes(self._store, time.time() - days * _DAY_SECONDS)
        return self._told(found) if found else Answer([f"No memory changed in {days} days."])

    def undo(self, name: str) -> Answer:
        touched = changes.undo(self._store, *self.change_named(name))
        return Answer(["Undone. Now:", *map(self._line, touched)], touched)

    def change_named(self, name: str) -> tuple[int, int | None]:
        if not (named := _CHANGE.fullmatch(name.strip())):
            raise ToolError(f"{name!r} is not a memory's number, or a change such as 12.3")
        return self.named(named[1], active=False).id, int(named[2]) if named[2] else None

    def _told(self, found: Sequence[Change]) -> Answer:
        lines = [line for change in found for line in change_lines(change, self._zone)]
        advice = f"`{self._memories} --undo {found[-1].name}` takes that change back."
        return Answer([*lines, advice], changes=found)

    def _host_lines(self) -> Iterator[str]:
        for file in dict.fromkeys(entry.file for entry in self._store.host):
            yield from ("", f"In Hermes' {file}:")
            yield from (f"- {_flat(e.content)}" for e in self._store.host if e.file == file)

    def _line(self, memory: Fact) -> str:
        return fact_line(memory, self._zone) + ("" if memory.active else " (forgotten)")


def change_lines(change: Change, zone: tzinfo | None) -> list[str]:
    before, after = change
    when = datetime.fromtimestamp(after.created, zone).strftime("%Y-%m-%d %H:%M")
    what = f"merged into #{after.merged_into}" if change.action == "merged" else change.action
    who = f" by {after.author}" if after.author else ""
    source = " ".join(filter(None, [after.made_in, after.source]))
    lines = [f"{change.name}  {when}  {what}{who}" + (f" (in {source})" if source else "")]
    if before and before.content != after.content:
        lines.append(f"    was: {_flat(before.content)}")
    return [*lines, f"    {_flat(after.content)}"]


def _flat(text: str) -> str:
    return " ".join(mask(text).split())
