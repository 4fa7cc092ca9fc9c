"""Keep each conversation's upstream session. Upstream cannot undo, so a rewind makes a new one.

The new session takes over the summaries that still hold. We then archive what was learnt from the
undone turns, and write the notes that are older than they are again.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypedDict, TypeVar

import magic_hermes_bridge as bridge
from magic_hermes_governor.conversation import ConversationContext
from magic_hermes_governor.fail_open import logged
from magic_hermes_governor.journal import Journal, Slot, read_state
from magic_hermes_governor.model import ChatModel
from magic_hermes_governor.transcript import Transcript
from magic_hermes_store import StoreError, StoreReader

from .agents.runner import AgentRunner
from .entries import TOOL_RUN, UpstreamEntries
from .identity import fork_name, possible_conversations, upstream_project
from .memories import store_of

T = TypeVar("T")

SLOW_FAILURE_SECONDS = 4
BACKOFF_SECONDS = 60
_TOOL_SECONDS = 60
_CallTool = Callable[[str, Mapping[str, Any]], bridge.ToolResult]
# The historian does not write a fact again that is archived in the same words, and the turns that
# remain may well bear this one out.
_WITHDRAWN = " (learnt before an undo)"


class Rewind(TypedDict):
    session: str
    """The upstream session that was left."""
    until: float
    """When the last turn that remains had ended."""


class _SessionState(TypedDict):
    id: str
    forked_from: str | None
    conversation: str
    scope: str


_STATE: Slot[_SessionState | None] = Slot("upstream session", None)
_UNSETTLED: Slot[Rewind | None] = Slot("upstream rewind", None)


def upstream_session_id(transcript: Transcript) -> str | None:
    return _own_id(transcript.state(_STATE), transcript.id)


def stored_session_id(journal: Journal, conversation: str) -> str | None:
    return _own_id(read_state(journal, conversation, _STATE), conversation)


def _own_id(stored: _SessionState | None, conversation: str) -> str | None:
    """Return the stored session's id, unless a branch only inherited it from its parent."""
    return stored["id"] if stored and stored["conversation"] == conversation else None


class UpstreamSession:
    def __init__(
        self,
        runtime: bridge.Runtime,
        context: ConversationContext,
        host: bridge.Host,
        runner: AgentRunner,
    ) -> None:
        self._runtime, self._context, self._host = runtime, context, host
        self._runner, self._store = runner, store_of(runtime)
        self._described: tuple[ChatModel, int] | None = None
        self._backoff_until = 0.0
        self.entries = UpstreamEntries(context.transcript, lambda: context.model)
        self.session: bridge.Session | None = None

    @property
    def is_responsive(self) -> bool:
        """Tell whether automatic work may call the sidecar, which it skips while that is slow."""
        return time.monotonic() >= self._backoff_until and not self._current().is_behind()

    @contextmanager
    def automatically(self) -> Iterator[None]:
        """Pause automatic calls for a while after one that is slow to be refused."""
        started = time.monotonic()
        try:
            yield
        except bridge.BridgeError as error:
            is_slow = time.monotonic() - started > SLOW_FAILURE_SECONDS
            if is_slow and not isinstance(error, bridge.SidecarTimeout):
                self._backoff_until = time.monotonic() + BACKOFF_SECONDS
            raise

    def call(self, work: Callable[[bridge.Session, Sequence[bridge.Entry]], T]) -> T:
        try:
            return work(self._settled(), self.entries.current())
        except (bridge.HistoryRewound, bridge.SessionLeased) as error:  # nothing was done
            transcript = self._context.transcript
            if isinstance(error, bridge.HistoryRewound):
                transcript.set_state(_UNSETTLED, rewind_of(self._current().id, transcript))
            self._fork(new_name=True)
            return work(self._settled(), self.entries.current())

    def call_tool(
        self, name: str, arguments: Mapping[str, Any], *, timeout: float = _TOOL_SECONDS
    ) -> bridge.ToolResult:
        return self.call(lambda s, branch: s.call_tool(branch, name, arguments, timeout=timeout))

    def read_through(self) -> int:
        """Return the last ordinal that upstream has tagged, here or in the parent session."""
        stored = self._context.transcript.state(_STATE)
        sessions = (stored["id"], stored["forked_from"]) if stored else ()
        tagged = filter(None, (self._store.last_tagged(id_) for id_ in sessions if id_))
        # A tag names a part of a message. After a rewind that message is gone, but was the latest.
        ordinals = self.entries.ordinals
        return next((ordinals.get(part.rpartition(":")[0], len(ordinals)) for part in tagged), 0)

    def close(self) -> None:
        if self.session:
            self.session.close()
        self.session = None

    def _settled(self) -> bridge.Session:
        session, transcript = self._current(), self._context.transcript
        if rewind := transcript.state(_UNSETTLED):

            def call_tool(name: str, arguments: Mapping[str, Any]) -> bridge.ToolResult:
                return session.call_tool(self.entries.current(), name, arguments)

            call_tool("ctx_note", {"action": "read"})  # any call starts the session
            with logged("settling an undo", StoreError):
                withdraw_memories(rewind, transcript, self._store, call_tool)
                keep_notes(rewind, session.id, self._store, call_tool)
                transcript.set_state(_UNSETTLED, None)
        return session

    def _current(self) -> bridge.Session:
        transcript, scope = self._context.transcript, self._context.viewer.learning
        stored = transcript.state(_STATE)
        if stored is None or stored["conversation"] != transcript.id:
            stored = self._fork(new_name=False)  # a new conversation, or the start of a /branch
        elif stored["scope"] != scope.key:
            stored = self._fork(new_name=True)  # work in flight stays with the old scope
        if self.session is None or self.session.id != stored["id"]:
            self.close()
            self.session = bridge.Session(
                self._runtime,
                stored["id"],
                upstream_project(scope),
                self._described_model(),
                self._host,
                forked_from=stored["forked_from"],
            )
        elif self._described != (self._context.model, self._context.budget.window):
            self.session.model = self._described_model()
        self.session.user_profile = self._context.viewer.is_owner
        return self.session

    def _fork(self, *, new_name: bool) -> _SessionState:
        transcript = self._context.transcript
        earlier = transcript.state(_STATE)
        stored = _SessionState(
            id=fork_name(transcript.id) if new_name else transcript.id,
            forked_from=earlier["id"] if earlier else None,
            conversation=transcript.id,
            scope=self._context.viewer.learning.key,
        )
        transcript.set_state(_STATE, stored)
        return stored

    def _described_model(self) -> bridge.Model:
        model, budget = self._context.model, self._context.budget
        self._described = (model, budget.window)
        limits = (
            min(model.window, budget.window),
            budget.reply,
            self._runner.historian_window(model),
        )
        sees_images = self._runner.sees_images(model)
        return bridge.Model(model.provider, model.name, *limits, sees_images)


def rewind_of(session: str, transcript: Transcript) -> Rewind:
    replies = (entry.created for entry in reversed(transcript.entries) if entry.role == "assistant")
    return Rewind(session=session, until=next(replies, 0.0))


def keep_notes(rewind: Rewind, session: str, store: StoreReader, call_tool: _CallTool) -> None:
    """Write the notes from before the rewind that the new `session` did not inherit."""
    inherited = {note.content for note in store.open_notes(session)}
    for note in store.notes_until(rewind["session"], rewind["until"]):
        if note.content not in inherited:
            call_tool("ctx_note", {"action": "write", "content": note.content})


def withdraw_memories(
    rewind: Rewind, transcript: Transcript, store: StoreReader, call_tool: _CallTool
) -> None:
    """Archive the memories that were written with a summary that no longer holds."""
    since = _first_lost_summary(rewind["session"], {e.ref for e in transcript.entries}, store)
    for memory in store.learnt_since(since) if since else ():
        if transcript.id in possible_conversations(memory.source_session):
            if _WITHDRAWN not in memory.content:
                marked = f"{memory.content}{_WITHDRAWN} #{memory.id}"
                call_tool("ctx_memory", {"action": "update", "ids": [memory.id], "content": marked})
            call_tool("ctx_memory", {"action": "archive", "ids": [memory.id], "reason": "undone"})


def _first_lost_summary(session: str, refs: Collection[str], store: StoreReader) -> float:
    """Return when the oldest invalid summary was written, or 0 if all still hold."""
    written = 0.0
    for end, created in store.summaries(session):
        if end.removeprefix(TOOL_RUN) in refs:
            break
        written = created
    return written
