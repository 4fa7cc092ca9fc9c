"""Copy what the embedded backend gathered into Magic Context, through upstream's own tools.

The journal keeps its facts, for a return to the embedded backend, and a receipt for each. A crash
between a write and its receipt doubles nothing: upstream knows a memory that it has, and notes are
looked for before they are written.
"""

from __future__ import annotations

import re
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from magic_hermes_governor.conversation import ConversationContext
from magic_hermes_governor.errors import JournalError
from magic_hermes_governor.journal import Fact, Facts, Kind, Register
from magic_hermes_store import StoreError, StoreReader

from .tools import CallUpstream

_SECONDS_PER_TURN = 5.0
_RECEIPT = "carried over "
_ID = re.compile(r"(?:\[ID: |note #)(\d+)")
_ALL_NOTES = {"action": "read", "filter": "all", "limit": 1_000_000}


class _Receipt(NamedTuple):
    ref: str
    """The wording that upstream was given; empty once it has been withdrawn."""
    upstream_id: int | None


class _Refused(Exception):
    """Upstream would not take a fact, and said why."""


class MemorySync:
    def __init__(
        self, context: ConversationContext, upstream: CallUpstream, store: StoreReader
    ) -> None:
        self._context, self._upstream, self._store = context, upstream, store
        self._refused: set[str] = set()

    def advance(self) -> None:
        """Do a few seconds of what is left. After a BridgeError the next call resumes."""
        deadline, count = time.monotonic() + _SECONDS_PER_TURN, 0
        for holder, fact, earlier in self._outstanding():
            try:
                self._keep(holder, fact, self._carry(fact, earlier))
                count += 1
            except _Refused as reason:
                self._refused.add(fact.ref)
                self._context.notify(f"a {fact.kind} stays in the journal for now. {reason}")
            except JournalError:  # it is locked or full, and the next turn writes the receipt
                break
            if time.monotonic() > deadline:
                break
        if count:
            self._context.notify(f"memories and notes brought over to Magic Context: {count}")

    def retire_archived(self) -> None:
        """A return to the embedded backend must not bring back what was forgotten meanwhile."""
        holder = self._context.scope.key
        memories = Facts(self._context.transcript.journal, "memory", holder)
        with suppress(JournalError, StoreError):  # the next turn looks again
            carried = {r.upstream_id: n for n, r in self._receipts(holder).items() if r.upstream_id}
            archived = self._store.archived_since_written(carried) if carried else {}
            for upstream_id, content in archived.items():
                fact = memories.get(carried[upstream_id])
                if fact.content == content:  # a replaced store uses the ids again
                    memories.retire([fact.id])
                    self._keep(holder, fact._replace(active=False), None)

    def _outstanding(self) -> Iterator[tuple[str, Fact, _Receipt | None]]:
        journal = self._context.transcript.journal
        holders: dict[Kind, str] = {
            "memory": self._context.scope.key,
            "note": self._context.transcript.id,
        }
        for kind, holder in holders.items():
            receipts = self._receipts(holder)
            for fact in reversed(Facts(journal, kind, holder).all()):
                earlier = receipts.get(fact.id)
                is_current = _wording(fact) == (earlier.ref if earlier else "")
                if not is_current and fact.ref not in self._refused:
                    yield holder, fact, earlier

    def _carry(self, fact: Fact, earlier: _Receipt | None) -> int | None:
        """Returns upstream's id for it. One that upstream has since lost is written anew."""
        tool, known = f"ctx_{fact.kind}", earlier.upstream_id if earlier else None
        which = {"ids": [known]} if fact.kind == "memory" else {"note_id": known}
        if not fact.active:
            if known:
                action = "archive" if fact.kind == "memory" else "dismiss"
                self._upstream(tool, {"action": action, **which})
            return None
        update = {"action": "update", "content": fact.content, **which}
        if known and not self._upstream(tool, update).is_error:
            return known
        return self._write_memory(fact) if fact.kind == "memory" else self._write_note(fact)

    def _write_memory(self, fact: Fact) -> int | None:
        return self._write("ctx_memory", content=fact.content, category=fact.category)

    def _write_note(self, fact: Fact) -> int | None:
        row = rf"^- \*\*#(\d+)\*\*(?: \(\w+\))?: {re.escape(fact.content)}(?: ↳ @msg \d+)?$"
        if found := re.search(row, self._upstream("ctx_note", _ALL_NOTES).text, re.MULTILINE):
            return int(found[1])
        return self._write("ctx_note", content=fact.content)

    def _write(self, tool: str, **arguments: str) -> int | None:
        result = self._upstream(tool, {"action": "write", **arguments})
        if result.is_error:
            raise _Refused(result.text)
        named = _ID.search(result.text)
        return int(named[1]) if named else None

    def _receipts(self, holder: str) -> dict[int, _Receipt]:
        stored = self._register(holder).read()
        return {int(fact_id): _Receipt(*receipt) for fact_id, receipt in stored.items()}

    def _keep(self, holder: str, fact: Fact, upstream_id: int | None) -> None:
        self._register(holder).write(str(fact.id), _Receipt(_wording(fact), upstream_id))

    def _register(self, holder: str) -> Register:
        return Register(self._context.transcript.journal, _RECEIPT + holder)


def _wording(fact: Fact) -> str:
    return fact.ref if fact.active else ""
