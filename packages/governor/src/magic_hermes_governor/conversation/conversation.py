"""The path of a request: align with the journal, render, fit. And what follows from the reply."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import wraps
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

from ..fail_open import failing_open
from ..fitting.budget import Budget
from ..fitting.governor import Draft, Fitted, Governor
from ..journal.audience import Speaker
from ..journal.authorship import voice_in
from ..journal.chats import host_session
from ..journal.database import Journal
from ..journal.facts import Facts
from ..journal.intake import Intake
from ..journal.live import LiveJournal
from ..journal.oversized import MAX_MESSAGE_CHARS
from ..journal.state import DELEGATED_BY, Slot
from ..journal.transcript import Transcript
from ..memory.scope import Scope
from ..message import Message
from ..model import Model, Usage
from ..tokens import message_tokens
from ..transfer.deletions import sync_deletions
from . import handoff, release
from .backend import BackendFactory, CommandOutput, RenderInput
from .context import ConversationContext, Options
from .explain import explain
from .release import Release
from .request import PreparedRequest
from .saving import Saver
from .status import describe_status, status_of

P = ParamSpec("P")
T = TypeVar("T")


def _serialised(
    method: Callable[Concatenate[Conversation, P], T],
) -> Callable[Concatenate[Conversation, P], T]:
    """One call at a time, on the journal that is current."""

    @wraps(method)
    def locked(self: Conversation, /, *args: P.args, **kwargs: P.kwargs) -> T:
        def call(journal: Journal) -> T:
            if journal is not self.transcript.journal:  # the host's list fills the new one again
                self._backend.close()
                old = self._context
                self._open(journal, old.scope, old.model)
            return method(self, *args, **kwargs)

        with self._lock:
            return self._journal.recovering(call)

    return locked


class Conversation:
    """Shared by every agent that has this session, and safe to call from any of their threads."""

    def __init__(
        self,
        journal: LiveJournal,
        session: str,
        backends: BackendFactory,
        options: Options,
        scope: Scope,
        owner: str = "",
    ) -> None:
        self._journal, self._session = journal, session
        self._backends, self._options = backends, options
        self._lock = threading.RLock()
        self._saver = Saver()
        journal.recovering(lambda opened: self._open(opened, scope, Model()))

    @property
    def transcript(self) -> Transcript:
        """For reading. Every change goes through the methods here."""
        return self._context.transcript

    @property
    def scope(self) -> Scope:
        return self._context.scope

    def attach(self, model: Model, tell_user: Callable[[str], None]) -> None:
        """Serve the agent that is speaking now."""
        with self._lock:
            self._context.model, self._saver.tell_user = model, tell_user

    # A turn

    @_serialised
    def open_turn(
        self,
        messages: Sequence[Message],
        scope: Scope,
        *,
        owner: str = "",
        speaker: Speaker | None = None,
        delegated_by: str | None = None,
        parents: Iterable[Transcript] = (),
    ) -> None:
        """`parents` are tried in turn if this conversation starts with another's messages."""
        transcript = self.transcript
        if delegated_by:
            transcript.set_state(DELEGATED_BY, delegated_by)
        if not transcript.entries and len(messages) > 1:
            self._fork(messages, parents, opens_turn=True)
        self._context.enter_turn(scope, speaker)
        transcript.intake.voice = voice_in(scope.audience, speaker)
        transcript.intake.outputs.clear()
        transcript.open_turn(messages)
        if scope.problem:
            self.notify(scope.problem)
        self._backend.observe_turn_start()

    @_serialised
    def record(self, messages: Sequence[Message]) -> None:
        self.transcript.record(messages)

    def observe_output(self, call_id: str, output: str) -> None:
        """A tool has returned this. It takes no lock, as tools run side by side."""
        self.transcript.intake.outputs[call_id] = output

    @_serialised
    def close_turn(self, messages: Sequence[Message]) -> None:
        self.transcript.record(messages)
        self.transcript.intake.outputs.clear()
        self._save(urgent=True)
        self._backend.observe_turn_end()

    @_serialised
    def record_interrupted_turn(self, messages: Sequence[Message], wait_seconds: float) -> None:
        if self._latest is not None:  # else the list may be stale, or another session's
            self.transcript.record(messages)
            if wait_seconds:
                self._backend.wait_for_background(wait_seconds)
            self._save(urgent=True)

    @_serialised
    def continue_as(self, session: str) -> None:
        self._session = session
        self.transcript.continue_as(session)
        self._save(urgent=True)

    @_serialised
    def sync_deletions(self, home: Path) -> None:
        sync_deletions(home, self.transcript, host_session(self._session))

    @_serialised
    def recall(self, slot: Slot[T]) -> T:
        return self.transcript.state(slot)

    @_serialised
    def keep(self, slot: Slot[T], value: T) -> None:
        self.transcript.set_state(slot, value)

    # A request

    @_serialised
    def prepare(
        self,
        system: str,
        sent: Sequence[Message],
        budget: Budget,
        *,
        has_tools: bool = True,
        record: bool = True,
        is_replay: bool = False,
    ) -> PreparedRequest:
        history = self.transcript.history(sent, record=record and not is_replay)
        if history.sent is not sent:
            self.notify(
                f"a message over {MAX_MESSAGE_CHARS:,} characters is kept without its middle"
            )
        return self._prepare(RenderInput(history, system, has_tools, is_replay), budget)

    @_serialised
    def refit(self, prepared: PreparedRequest, budget: Budget) -> PreparedRequest:
        """Fit again if the final request has less room than was known when it was prepared."""
        if self._context.governor.still_fits(prepared.fitted, budget):
            return self._latest or prepared
        return self._fit(prepared.given, prepared.draft, budget)

    @_serialised
    def preview(self, messages: Sequence[Message]) -> Fitted:
        """The host's whole list, fitted as the next request would be. No fold is kept."""
        given = RenderInput(self.transcript.record(messages), self._system, is_replay=True)
        return self._prepare(given, self._context.budget).fitted

    @_serialised
    def observe_response(self, usage: Usage) -> None:
        if (sent := self._latest) is None:
            return
        self._context.governor.observe_usage(sent.budget, sent.fitted.estimate, usage.prompt)
        self.transcript.log("request", sent.event(self._backends.name, usage))
        self._backend.observe_response(sent.fitted, usage)

    @_serialised
    def observe_overflow(self, window: int | None, counted: int = 0) -> bool:
        """Arrange for a smaller request, and say whether there can be one."""
        sent = self._latest
        if sent is None or sent.budget.mode == "soft_warn" or sent.fitted.over_limit:
            return False
        self._context.governor.observe_overflow(
            sent.budget, sent.fitted.estimate, counted or window
        )
        self._backend.observe_overflow(window)
        return True

    @_serialised
    def unfitted_size(self) -> tuple[int, int]:
        """The messages and tokens of the latest request as the host built it."""
        held = self._latest.given.history.sent if self._latest else ()
        return len(held), sum(map(message_tokens, held)) + self._context.budget.tools

    # The host's working list

    @_serialised
    def fork(self, messages: Sequence[Message], parents: Iterable[Transcript]) -> None:
        """For a branch in which nobody has spoken yet."""
        if not self.transcript.entries:
            self._fork(messages, parents, opens_turn=False)

    @_serialised
    def compact(self, messages: Sequence[Message]) -> None:
        """Shrink now."""
        history = self.transcript.record(messages)
        self._backend.compact()
        self._prepare(RenderInput(history, self._system), self._context.budget)

    @_serialised
    def can_release(self, least_messages: int, least_chars: int) -> bool:
        """Whether the host could drop that much, of either kind, from the head of its list."""
        latest, transcript = self._latest, self.transcript
        if not latest or not release.is_worthwhile(transcript, latest, least_messages, least_chars):
            return False
        self._save()
        return transcript.saved

    @_serialised
    def release(self, messages: Sequence[Message]) -> Release:
        history = self.transcript.record(messages)
        self._save(urgent=True)
        if self._latest is None or not self.transcript.saved:
            return Release()
        released = release.release(self.transcript, history, self._latest)
        self._save(urgent=True)
        return released

    # Tools and commands

    @_serialised
    def call_tool(self, name: str, arguments: Mapping[str, Any]) -> str:
        self._save()  # search reads the journal
        return self._backend.call_tool(name, arguments)

    @_serialised
    def run_command(self, name: str, arguments: str) -> CommandOutput:
        output = self._backend.run_command(name, arguments)
        self._save(urgent=True)
        return output

    @_serialised
    def status(self) -> str:
        self._save(urgent=True)  # takes in what background work has logged
        return describe_status(status_of(self.transcript, self._backends.name))

    @_serialised
    def explain(self) -> str:
        return explain(self.transcript, self.scope, self._backend)

    @_serialised
    def handoff(self, goal: str) -> str:
        self._save(urgent=True)  # so that its refs expand
        return handoff.brief(self.transcript, self._backend.open_notes(), goal)

    def notify(self, text: str) -> None:
        """Tell the user, once. It takes no lock, so background work may call it."""
        self._saver.notify(text)

    def try_close(self) -> bool:
        """Put it away unless it is in use. True if dropping it now would lose nothing."""
        if not self._lock.acquire(blocking=False):
            return False
        with failing_open("closing a conversation"):
            self._save(urgent=True)
            self._backend.close()
        self._lock.release()
        return self.transcript.saved or self.transcript.journal.path is None

    @property
    def _system(self) -> str:
        return self._latest.given.system if self._latest else ""

    def _open(self, journal: Journal, scope: Scope, model: Model) -> None:
        transcript = Transcript(
            journal, self._session, scope=scope.key, owner=scope.audience.reader
        )
        transcript.intake = Intake(self._options.redact, voice_in(scope.audience, None))
        governor = Governor(transcript, self._backends.name)
        self._context = ConversationContext(
            transcript, governor, scope, self.notify, self._saver.log, model, self._options
        )
        self._backend = self._backends.open(self._context)
        self._latest: PreparedRequest | None = None

    def _fork(
        self, messages: Sequence[Message], parents: Iterable[Transcript], *, opens_turn: bool
    ) -> None:
        for parent in parents:
            if self.transcript.inherit(parent, messages, opens_turn=opens_turn):
                for note in reversed(Facts(parent.journal, "note", parent.id).active()):
                    self._context.tools.notes.write(note.content)
                return

    def _prepare(self, given: RenderInput, budget: Budget) -> PreparedRequest:
        if not given.is_replay:
            self._context.budget = budget
        return self._fit(given, self._backend.render(given), budget)

    def _fit(self, given: RenderInput, draft: Draft, budget: Budget) -> PreparedRequest:
        fitted = self._context.governor.fit(draft, budget, keep=not given.is_replay)
        shown = self._latest.fitted.items if self._latest else []
        extends = len(shown) <= len(fitted.items) and all(
            old.message.text == new.message.text or old.message.role != "tool"
            for old, new in zip(shown, fitted.items, strict=False)
        )
        prepared = PreparedRequest(given, draft, budget, fitted, extends and not fitted.receipt)
        if given.is_replay:
            return prepared
        self._latest = prepared
        if budget.mode == "soft_warn" and fitted.over_target:
            limit = "the model's window" if fitted.over_limit else "the target size"
            self.notify(f"requests exceed {limit}; budget_mode is soft_warn, so nothing is trimmed")
        self._save()
        return prepared

    def _save(self, *, urgent: bool = False) -> None:
        self._saver.save(self.transcript, urgent=urgent)
