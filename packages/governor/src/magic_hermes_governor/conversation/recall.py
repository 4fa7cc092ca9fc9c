"""Give a conversation its memories and notes in the system prompt, and its hints.

The system prompt changes at a fold only, so that the provider's cache holds. Four things do not
wait for one: a memory that is being shown is no longer true, one was pinned, the scope changed, or
the conversation is taken up again.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from datetime import tzinfo

from ..errors import JournalError, ToolError
from ..fail_open import logged
from ..journal.facts import Fact
from ..journal.refs import FACT_REF
from ..memory.changes import Change, recent_changes
from ..memory.prompt import fact_line, memory_block, note_block, saving_guidance
from ..memory.store import MemoryStore
from ..message import Item
from . import continuation
from .additions import Audit, addition_hash, additions_of, record
from .backend import RenderInput
from .context import ConversationContext
from .hints import Hints

_CACHE_SECONDS = 3_600  # no provider keeps a prompt for longer by default


class Recall:
    def __init__(self, context: ConversationContext) -> None:
        self._context = context
        self._hints = Hints(context)
        self._is_new = True
        self.is_resumed = False
        """Whether this turn is the first of a run, or follows a long pause."""

    def open_turn(
        self, open_store: Callable[[], MemoryStore], *, scope_changed: bool, folded_through: int
    ) -> None:
        """Withdraw what is stale, and choose hints. Requests begin after `folded_through`."""
        context = self._context
        if scope_changed:  # first, so that no failure below leaves another's memories in view
            self._hints.drop_all()
            context.governor.request_refresh("scope")
        last = context.transcript.last_event("request")
        self.is_resumed = bool(last and (self._is_new or _is_cold(last.created)))
        self._is_new = False
        store = open_store()
        with logged("bringing memories up to date", JournalError, ToolError):
            store.sync()
        memories = store.for_prompt()
        audit = Audit(context, store.active())
        continuation.drop_stale(context, audit)
        shown = additions_of(context.transcript).facts_in(context.governor.system_addition)
        cause = "scope" if scope_changed else self._cause(audit, store, memories, shown)
        audit.finish()
        if cause:
            context.governor.request_refresh(cause)
        if cause or shown is None:
            shown = [memory.ref for memory in self._fitting(memories)]
        if context.options.hints:
            unseen = [memory for memory in memories if memory.ref not in shown]
            self._hints.choose(unseen, folded_through)

    def system_addition(
        self,
        request: RenderInput,
        store: MemoryStore,
        notes: Sequence[Fact] = (),
        guidance: str = "",
    ) -> str:
        """Write what to add to the system prompt. `notes` and `guidance` are the backend's."""
        context = self._context
        blocks = [
            memory_block(store.for_prompt(), context.model.window, self._zone),
            note_block(notes),
        ]
        saving = saving_guidance(has_personal=context.viewer.personal is not None)
        guidance = f"{guidance} {saving}".lstrip()
        parts = [guidance if request.has_tools else "", *(block.text for block in blocks)]
        text = "\n\n".join(filter(None, parts))
        if not request.is_replay:
            standing = addition_hash(context.governor.system_addition)
            known = additions_of(context.transcript).facts
            kept = {standing: known[standing]} if standing in known else {}
            kept[addition_hash(text)] = [fact.ref for block in blocks for fact in block.shown]
            record(context.transcript, facts=kept)
        return text

    def ahead_of(self, items: Sequence[Item]) -> list[Item]:
        return self._hints.ahead_of(items)

    def lacks_any(self, memories: Sequence[Fact]) -> bool:
        """Say whether a fresh system addition would show one of these that requests lack."""
        context = self._context
        shown = additions_of(context.transcript).facts_in(context.governor.system_addition)
        return shown is not None and any(m.ref not in shown for m in self._fitting(memories))

    def lines_shown(self, facts: Sequence[Fact]) -> list[str]:
        """Return the lines of those memories or notes that the system prompt holds."""
        context = self._context
        shown = additions_of(context.transcript).facts_in(context.governor.system_addition) or []
        return [fact_line(fact, self._zone) for fact in sorted(facts) if fact.ref in shown]

    def explain_hints(self) -> list[str]:
        return self._hints.explain()

    def is_from_elsewhere(self, change: Change) -> bool:
        """Say whether a change is news to the model, which has seen those that it made."""
        after = change.after
        return after.made_in != self._context.transcript.id or after.author.startswith("user")

    @property
    def _zone(self) -> tzinfo | None:
        return self._context.options.search.zone

    def _fitting(self, memories: Sequence[Fact]) -> list[Fact]:
        return memory_block(memories, self._context.model.window, self._zone).shown

    def _cause(
        self, audit: Audit, store: MemoryStore, memories: list[Fact], shown: list[str] | None
    ) -> str:
        """Return the cause for replacing the system addition now, or "" if that can wait."""
        if self._hints.drop_stale(audit):
            return "forget"
        if (standing := self._context.governor.system_addition) is None:
            return ""
        if shown is None:
            return "resume" if memories or "<saved-memories>" in standing else ""
        gone = set(map(_id_of, audit.stale([ref for ref in shown if ref.startswith("memory")])))
        if any(memory.pinned and memory.ref not in shown for memory in memories) and not gone:
            return "pin"
        due = self._fitting(memories) if self.is_resumed else []
        missing = {memory.id for memory in due if memory.ref not in shown}
        if not gone and not missing:
            return ""
        latest = {change.after.fact: change for change in recent_changes(store)}
        known = {
            m.id
            for m in store.active()
            if m.id in latest and not self.is_from_elsewhere(latest[m.id])
        }
        return "forget" if gone - known else "resume" if missing - known else ""


def _is_cold(last_request: float) -> bool:
    return time.time() - last_request > _CACHE_SECONDS


def _id_of(ref: str) -> int:
    named = FACT_REF.fullmatch(ref)
    return int(named["id"]) if named else 0
