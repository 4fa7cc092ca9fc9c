"""Do for a conversation's memory what Magic Context does not do itself.

Upstream shows the memories of the scope that it runs in. To keep the prompt cache, it goes on
showing the same ones until it next rebuilds its block. A changed system prompt makes it do that at
once, so a line in the prompt says when they were last revised.
"""

from __future__ import annotations

import re
import time
from dataclasses import replace
from datetime import datetime, timezone
from html import unescape

import magic_hermes_bridge as bridge
from magic_hermes_governor.conversation import ConversationContext, Recall, RenderInput, listed
from magic_hermes_governor.errors import JournalError, ToolError
from magic_hermes_governor.fail_open import logged
from magic_hermes_governor.fitting import Draft
from magic_hermes_governor.journal import Fact, Slot, Version
from magic_hermes_governor.memory import Change, MemoryStore, is_users_rule, recent_changes
from magic_hermes_governor.viewer import Scope
from magic_hermes_store import StoreError

from .identity import project_identity
from .memories import MagicContextMemories, store_of
from .memory_carry import MemoryCarrier
from .memory_writer import CallUpstream, MemoryWriter, passing_session
from .rendered import INJECTED_MEMORIES

_REVISED: Slot[float] = Slot("memories revised", 0.0)
_LISTED = re.compile(r"^#(\d+):", re.MULTILINE)


class ConversationMemory:
    def __init__(
        self, runtime: bridge.Runtime, context: ConversationContext, upstream: CallUpstream
    ) -> None:
        self._runtime, self._context, self._upstream = runtime, context, upstream
        self._store = store_of(runtime)
        self._projects: dict[str, str] = {}
        self._recall = Recall(context)
        self._carrier = MemoryCarrier(context, upstream, self._writer)
        self._block = context.transcript.state(INJECTED_MEMORIES)
        self._cause = ""
        self._folded_through = 0

    def open_store(self, *, is_current: bool = False) -> MemoryStore:
        """Open the memories. Unless the journal `is_current`, the shared store is read first."""
        context = self._context
        listed_by_upstream = set(_LISTED.findall(context.transcript.state(INJECTED_MEMORIES)))

        def open_scope(each: Scope) -> MagicContextMemories:
            journal, writer = context.transcript.journal, self._writer(each)
            return MagicContextMemories(journal, each, context.edit, writer, is_current=is_current)

        def is_upstreams(memory: Fact) -> bool:
            """Say whether we leave it to upstream, whose budget knows no pins and no rules."""
            if memory.holder != context.viewer.learning.key or memory.pinned:
                return False
            return not is_users_rule(memory) or str(memory.id) in listed_by_upstream

        return MemoryStore(context.viewer, open_scope, context.options.memory_host, is_upstreams)

    def open_turn(self, *, scope_changed: bool) -> None:
        if scope_changed:  # it goes on in another upstream session, which has its own block
            self._cause = "scope"
            self._context.transcript.set_state(INJECTED_MEMORIES, "")
        # A first commit gives a project its lasting identity.
        self._projects = {k: p for k, p in self._projects.items() if p.startswith("git:")}
        with logged("reading the memories", StoreError):  # the next turn looks again
            self._recall.open_turn(
                self.open_store, scope_changed=scope_changed, folded_through=self._folded_through
            )
            if not scope_changed and (cause := self._cause_for_rebuilding()):
                self._cause = cause
                self._context.transcript.set_state(_REVISED, time.time())

    def carry_over(self) -> None:
        self._carrier.advance()

    def close_turn(self) -> None:
        with logged("reading the memories", JournalError, StoreError, ToolError):
            self.open_store().sync()

    def marked(self, request: RenderInput) -> RenderInput:
        """Return the request for upstream, with the time at which memories were last revised."""
        if not (revised := self._context.transcript.state(_REVISED)):
            return request
        when = datetime.fromtimestamp(revised, timezone.utc).isoformat(timespec="milliseconds")
        return replace(request, system=f"{request.system}\n\nProject memory was revised {when}.")

    def added_to(self, draft: Draft, request: RenderInput) -> Draft:
        """Add our hints, and the memories of the other scopes that this one reads."""
        addition = ""  # a request keeps the one that it has, unless that must go
        with logged("reading the memories", StoreError):
            block = self._context.transcript.state(INJECTED_MEMORIES)
            store = self.open_store(is_current=block == self._block)  # the turn's start read it
            if block != self._block and not request.is_replay:
                self._block = block  # the cache is lost anyway, and a rule may have fallen out
                if self._recall.lacks_any([*filter(is_users_rule, store.for_prompt())]):
                    self._context.governor.request_refresh("summary")
            addition = self._recall.system_addition(request, store)
        if not request.is_replay:
            self._folded_through = min((i.position for i in draft.items if i.ref), default=1) - 1
        return replace(draft, items=self._recall.ahead_of(draft.items), system_addition=addition)

    def explain(self) -> list[str]:
        others = self._recall.lines_shown(self.open_store().all())
        heading = "Memories from your other scopes, pinned ones, and rules that it left out"
        return [*(listed(heading, others) if others else []), *self._recall.explain_hints()]

    def take_cause(self) -> str:
        """Return why the request just sent had to break with the last one, if it did."""
        cause, self._cause = self._cause, ""
        return cause

    def _project(self, scope: Scope) -> str:
        if scope.key not in self._projects:
            self._projects[scope.key] = project_identity(scope)
        return self._projects[scope.key]

    def _writer(self, scope: Scope) -> MemoryWriter:
        return MemoryWriter(self._session_in(scope), self._store, self._project(scope))

    def _session_in(self, scope: Scope) -> CallUpstream:
        is_ours = scope.key == self._context.viewer.learning.key
        return self._upstream if is_ours else passing_session(self._runtime, scope)

    def _cause_for_rebuilding(self) -> str:
        transcript, store = self._context.transcript, self.open_store()
        if transcript.last_event("request") is None:
            return ""
        since = transcript.state(_REVISED) or transcript.entries[0].created
        shown_by_it = {m.id for m in store.all() if m.holder == store.viewer.learning.key}
        changes = [c for c in recent_changes(store, since) if c.after.fact in shown_by_it]
        block = _flat(unescape(transcript.state(INJECTED_MEMORIES)))
        messages = self._context.messages

        def shows(version: Version | None) -> bool:
            return version is not None and _flat(messages.shown(version.content)) in block

        def may_show(change: Change) -> bool:  # however a release of upstream words its lines
            is_listed = change.action == "forgotten" and f"#{change.after.fact}:" in block
            return is_listed or shows(change.before)

        if any(self._is_urgent(change) and may_show(change) for change in changes):
            return "forget"
        latest = {change.after.fact: change for change in changes}.values()
        is_news = any(
            c.after.active and self._recall.is_from_elsewhere(c) and not shows(c.after)
            for c in latest
        )
        return "resume" if is_news and self._recall.is_resumed else ""

    def _is_urgent(self, change: Change) -> bool:
        """Say whether a change cannot wait for upstream's next rebuild, as tidying can."""
        is_correction = change.action == "changed" and change.after.author != "dreamer"
        return change.action == "forgotten" or (
            is_correction and self._recall.is_from_elsewhere(change)
        )


def _flat(text: str) -> str:
    return " ".join(text.split())
