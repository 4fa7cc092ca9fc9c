"""Copy what the embedded backend gathered into Magic Context, through upstream's own tools.

The journal keeps its facts, for a return to the embedded backend, and a link for each. A crash
between a write and its link doubles nothing: upstream knows a memory that it has, and notes are
looked for before they are written.
"""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial

from magic_hermes_governor.conversation import ConversationContext
from magic_hermes_governor.errors import JournalError
from magic_hermes_governor.journal import Fact, Facts, Kind
from magic_hermes_governor.memory import Scope
from magic_hermes_store import StoreError

from .memory_links import UNLINKED, Link, Links, wording
from .memory_writer import CallUpstream, MemoryWriter, Refused

_SECONDS_PER_TURN = 5.0
_NOTE_ID = re.compile(r"note #(\d+)")
_ALL_NOTES = {"action": "read", "filter": "all", "limit": 1_000_000}

_Carry = Callable[[Fact, int | None], int | None]
"""From a fact and the id that it had upstream, to the id that it has now."""


class MemoryCarrier:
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
        for fact, link, carry in self._outstanding():
            try:
                link = link.moved_to(carry(fact, link.upstream_id))._replace(wording=wording(fact))
                Links(self._context.transcript.journal, fact.holder).write(fact.id, link)
                count += 1
            except Refused as reason:
                self._refused.add(fact.ref)
                self._context.notify(f"a {fact.kind} stays in the journal for now. {reason}")
            except (JournalError, StoreError):  # one is locked or full; the next turn goes on
                break
            if time.monotonic() > deadline:
                break
        if count:
            self._context.notify(f"memories and notes brought over to Magic Context: {count}")

    def _outstanding(self) -> Iterator[tuple[Fact, Link, _Carry]]:
        for scope in reversed(self._context.scope.chain):
            carry, writer = partial(self._carry_memory, scope), self._writer(scope)
            for fact, link in self._differing("memory", scope.key, writer.left_behind):
                yield fact, link, carry
        for fact, link in self._differing("note", self._context.transcript.id, lambda _: set()):
            yield fact, link, self._carry_note

    def _differing(
        self, kind: Kind, holder: str, left_behind: Callable[[Iterable[Link]], set[int]]
    ) -> Iterator[tuple[Fact, Link]]:
        journal = self._context.transcript.journal
        links = Links(journal, holder).read()
        stranded: set[int] = set()
        with suppress(StoreError):  # the next turn looks again
            stranded = left_behind(links.values()) if links else stranded
        for fact in reversed(Facts(journal, kind, holder).all()):
            link = links.get(fact.id, UNLINKED)
            differs = wording(fact) != link.wording or (
                fact.active and link.upstream_id in stranded
            )
            if differs and fact.ref not in self._refused:
                yield fact, link

    def _carry_memory(self, scope: Scope, fact: Fact, known: int | None) -> int | None:
        """One that upstream has since lost or archived is written anew."""
        writer = self._writer(scope)
        if known:
            with suppress(Refused):
                if fact.active:
                    writer.update(known, fact.content)
                else:
                    writer.archive([known])
                return known
        return writer.write(fact.content, fact.category) if fact.active else known

    def _carry_note(self, fact: Fact, known: int | None) -> int | None:
        if not fact.active:
            if known:
                self._upstream("ctx_note", {"action": "dismiss", "note_id": known})
            return None
        update = {"action": "update", "content": fact.content, "note_id": known}
        if known and not self._upstream("ctx_note", update).is_error:
            return known
        row = rf"^- \*\*#(\d+)\*\*(?: \(\w+\))?: {re.escape(fact.content)}(?: ↳ @msg \d+)?$"
        if found := re.search(row, self._upstream("ctx_note", _ALL_NOTES).text, re.MULTILINE):
            return int(found[1])
        result = self._upstream("ctx_note", {"action": "write", "content": fact.content})
        if result.is_error:
            raise Refused(result.text)
        named = _NOTE_ID.search(result.text)
        return int(named[1]) if named else None
