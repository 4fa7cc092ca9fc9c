"""Copy what the journal gathered into Magic Context, through upstream's own tools.

The journal keeps its facts, for a return to the embedded backend, and a link for each. A crash
between a write and its link doubles nothing: upstream knows a memory that it has, and notes are
looked for before they are written.
"""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import partial

import magic_hermes_bridge as bridge
from magic_hermes_governor.conversation import ConversationContext
from magic_hermes_governor.errors import JournalError
from magic_hermes_governor.fail_open import logged
from magic_hermes_governor.journal import Fact, Facts, Journal, Kind
from magic_hermes_governor.memory import PERSONAL
from magic_hermes_governor.viewer import Scope
from magic_hermes_store import StoreError

from .identity import project_identity
from .memories import store_of
from .memory_mirror import UNLINKED, Link, Links, left_behind, wording_of
from .memory_writer import CallUpstream, MemoryWriter, Refused, session_in

_SECONDS_PER_TURN = 5.0
_NOTE_ID = re.compile(r"note #(\d+)")
_ALL_NOTES = {"action": "read", "filter": "all", "limit": 1_000_000}

_Carry = Callable[[Fact, int | None], int | None]
"""From a fact and the id that it had upstream, to the id that it has now."""
_Task = tuple[Fact, Link, _Carry]


def carry_over(runtime: bridge.Runtime, journal: Journal, scope: Scope) -> None:
    """Copy all of a scope's memories now. After a failure, its next turn does the rest."""
    with bridge.Pool() as pool:
        upstream = session_in(runtime, scope, pool)
        writer = MemoryWriter(upstream, store_of(runtime), project_identity(scope))
        for task in _memories(journal, scope, writer):
            _do(journal, task)


class MemoryCarrier:
    """Copies a conversation's notes, and the memories of every scope that it reads."""

    def __init__(
        self,
        context: ConversationContext,
        upstream: CallUpstream,
        writer: Callable[[Scope], MemoryWriter],
    ) -> None:
        self._context, self._upstream, self._writer = context, upstream, writer
        self._refused: set[str] = set()

    def advance(self) -> None:
        """Do a few seconds of what is left. After a BridgeError the next call resumes."""
        deadline, count = time.monotonic() + _SECONDS_PER_TURN, 0
        with logged("bringing memories over to Magic Context", JournalError, StoreError):
            for task in self._outstanding():
                if (fact := task[0]).ref in self._refused:
                    continue
                try:
                    _do(self._context.transcript.journal, task)
                    count += 1
                except Refused as reason:
                    self._refused.add(fact.ref)
                    self._context.notify(f"a {fact.kind} stays in the journal for now. {reason}")
                if time.monotonic() > deadline:
                    break
        if count:
            self._context.notify(f"memories and notes brought over to Magic Context: {count}")

    def _outstanding(self) -> Iterator[_Task]:
        transcript = self._context.transcript
        for scope in reversed(self._context.viewer.readable):
            yield from _memories(transcript.journal, scope, self._writer(scope))
        for note, link in _differing(transcript.journal, "note", transcript.id):
            yield note, link, partial(_carry_note, self._upstream)


def _memories(journal: Journal, scope: Scope, writer: MemoryWriter) -> Iterator[_Task]:
    stranded = set()
    if links := Links(journal, scope.key).read():
        rows = left_behind(writer.store, links.values(), writer.store.memories(writer.project))
        stranded = {row.id for row in rows if row.active}
    for memory, link in _differing(journal, "memory", scope.key, stranded):
        yield memory, link, partial(_carry_memory, writer)


def _differing(
    journal: Journal, kind: Kind, holder: str, stranded: Collection[int] = ()
) -> Iterator[tuple[Fact, Link]]:
    links = Links(journal, holder).read()
    for fact in reversed(Facts(journal, kind, holder).all()):
        link = links.get(fact.id, UNLINKED)
        if wording_of(fact) != link.wording or (fact.active and link.upstream_id in stranded):
            yield fact, link


def _do(journal: Journal, task: _Task) -> None:
    fact, link, carry = task
    moved = link.moved_to(carry(fact, link.upstream_id))
    Links(journal, fact.holder).write(fact.id, moved._replace(wording=wording_of(fact)))


def _carry_memory(writer: MemoryWriter, fact: Fact, known: int | None) -> int | None:
    """Copy a memory. One that upstream has since lost or archived is written anew."""
    if known:
        with suppress(Refused):
            row = writer.store.memory(known)
            if fact.active and (not row or fact.category in (row.category, PERSONAL)):
                writer.update(known, fact.content)
                return known
            writer.archive([known])  # upstream cannot change a category
    return writer.write(fact.content, fact.category) if fact.active else known


def _carry_note(upstream: CallUpstream, fact: Fact, known: int | None) -> int | None:
    if not fact.active:
        if known:
            upstream("ctx_note", {"action": "dismiss", "note_id": known})
        return None
    update = {"action": "update", "content": fact.content, "note_id": known}
    if known and not upstream("ctx_note", update).is_error:
        return known
    row = rf"^- \*\*#(\d+)\*\*(?: \(\w+\))?: {re.escape(fact.content)}(?: ↳ @msg \d+)?$"
    if found := re.search(row, upstream("ctx_note", _ALL_NOTES).text, re.MULTILINE):
        return int(found[1])
    result = upstream("ctx_note", {"action": "write", "content": fact.content})
    if result.is_error:
        raise Refused(result.text)
    named = _NOTE_ID.search(result.text)
    return int(named[1]) if named else None
