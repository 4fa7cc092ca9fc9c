"""Run one conversation: follow its turns in the journal, and prepare each of its requests."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import wraps
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

from ..checkpoints import CheckpointJob
from ..checkpoints.schedule import Cause
from ..fail_open import failing_open
from ..fitting.governor import Fitted, Governor
from ..hermes_db import off_record
from ..hermes_db.chats import host_session
from ..hermes_db.deletions import sync_deletions
from ..journal.authorship import voice_in
from ..journal.database import Journal
from ..journal.erased import Eraser, eraser_for
from ..journal.facts import Facts
from ..journal.oversized import MAX_MESSAGE_CHARS
from ..journal.state import DELEGATED_BY, Slot
from ..message import Message
from ..model import ChatModel, Usage
from ..providers import Payload
from ..providers.limits import Budget
from ..providers.route import Route
from ..recap.handoffs import revise_saved
from ..recap.sources import Sources
from ..repair.live import LiveJournal
from ..transcript.intake import Intake
from ..transcript.transcript import Parent, Transcript
from ..viewer import Speaker, Viewer
from . import continuation, release
from .additions import additions_of
from .backend import BackendFactory, CommandOutput, RenderInput
from .checkpoints import Checkpoints
from .context import ConversationContext, Options
from .embedded import EmbeddedFactory
from .release import Release
from .request import PreparedRequest, RequestPreparer, SavedRouteState
from .saving import Saver
from .status import describe_status, explain, status_of

P = ParamSpec("P")
T = TypeVar("T")


def _serialised(
    method: Callable[Concatenate[Conversation, P], T],
) -> Callable[Concatenate[Conversation, P], T]:
    """Make a method run under the conversation's lock, on the journal that is current."""

    @wraps(method)
    def locked(self: Conversation, /, *args: P.args, **kwargs: P.kwargs) -> T:
        def call(journal: Journal) -> T:
            if journal is not self._transcript.journal or self._has_gone_off_record():
                self._reopen(journal)
            return method(self, *args, **kwargs)

        with self._lock:
            return self._journal.recovering(call)

    return locked


class Conversation:
    """Serves every agent that has this session, and may be called from any of their threads."""

    def __init__(
        self,
        journal: LiveJournal,
        session: str,
        backends: BackendFactory,
        options: Options,
        viewer: Viewer,
    ) -> None:
        self._journal, self._session = journal, session
        self._backends, self._options = backends, options
        self._lock = threading.RLock()
        self._saver = Saver()
        self._intake = Intake(options.redact, voice_in(viewer.origin, viewer.reader))
        journal.recovering(lambda opened: self._open(opened, viewer, ChatModel()))

    @property
    def id(self) -> str:
        return self._transcript.id

    @property
    def session(self) -> str:
        return self._session

    @property
    def is_off_record(self) -> bool:
        return self._transcript.is_off_record or self._has_gone_off_record()

    @_serialised
    def go_off_record(self) -> None:
        """Save what was said so far, and nothing afterwards, in whichever process it goes on."""
        self._save(urgent=True)
        self._mark_off_record()

    @property
    def journal(self) -> Journal:
        """Return the current journal, which is another after each erasure."""
        return self._journal.current

    @property
    def viewer(self) -> Viewer:
        return self._context.viewer

    @property
    def eraser(self) -> Eraser:
        return self._intake.eraser

    @_serialised
    def snapshot(self) -> Transcript:
        """Return a copy of the transcript, which may be read without this conversation's lock."""
        return self._transcript.copy()

    def attach(self, model: ChatModel, tell_user: Callable[[str], None]) -> None:
        """Serve the agent that is speaking now."""
        with self._lock:
            self._context.model, self._saver.tell_user = model, tell_user

    @_serialised
    def switch_backend(self, backends: BackendFactory) -> None:
        """Go on with another backend, as after a restart. This must come between two turns."""
        if backends is self._backends or self.is_off_record:
            return
        self._save(urgent=True)
        if self._transcript.saved or self.journal.path is None:  # or else the next turn tries again
            earlier, self._backends = self._backends, backends
            self._reopen(self.journal)
            if earlier.name == "embedded" != backends.name:
                self.notify(f"this conversation has moved to the {backends.name} backend")

    # A turn

    @_serialised
    def open_turn(
        self,
        messages: Sequence[Message],
        viewer: Viewer,
        *,
        speaker: Speaker | None = None,
        delegated_by: str | None = None,
        parents: Iterable[Parent] = (),
    ) -> None:
        """Begin a turn. `parents` are tried in order if it starts with another's messages."""
        if delegated_by and off_record.is_marked(self._journal.home, delegated_by):
            self._mark_off_record()
        if not self._transcript.entries and len(messages) > 1:
            self._fork(messages, parents, opens_turn=True)
        transcript = self._transcript
        if delegated_by:
            transcript.set_state(DELEGATED_BY, delegated_by)
        if viewer.reader != self.viewer.reader:
            self._intake.eraser = eraser_for(transcript.journal, viewer.reader, transcript.id)
        self._context.enter_turn(viewer, speaker)
        self._intake.voice = voice_in(viewer.origin, viewer.reader, speaker)
        self._intake.outputs.clear()
        transcript.open_turn(messages)
        if viewer.problem:
            self.notify(viewer.problem)
        continuation.open_turn(self._context)
        self._backend.observe_turn_start()

    @_serialised
    def record(self, messages: Sequence[Message]) -> None:
        self._transcript.record(messages)

    def observe_output(self, call_id: str, output: str) -> None:
        """Note a tool's full output. This takes no lock, as tools run side by side."""
        self._intake.outputs[call_id] = output

    @_serialised
    def close_turn(self, messages: Sequence[Message]) -> None:
        self._transcript.record(messages)
        self._intake.outputs.clear()
        self._save(urgent=True)
        self._transcript.journal.settle()
        self._backend.observe_turn_end()
        with failing_open("starting a checkpoint"):
            self._checkpoints.observe_turn_end()
        with failing_open("revising saved handoffs"):
            revise_saved(self._context.messages, self._backend.open_memories)

    @_serialised
    def record_interrupted_turn(self, messages: Sequence[Message], wait_seconds: float) -> None:
        if self._preparer.latest is not None:  # else the list may be stale, or another session's
            self._transcript.record(messages)
            if wait_seconds:
                self._backend.wait_for_background(wait_seconds)
                self._checkpoints.wait(wait_seconds)
            self._save(urgent=True)

    @_serialised
    def continue_as(self, session: str) -> None:
        self._session = session
        self._transcript.continue_as(session)
        if self.is_off_record:
            self._mark_off_record()
        self._save(urgent=True)

    @_serialised
    def sync_deletions(self, home: Path) -> None:
        sync_deletions(home, self._transcript, host_session(self._session))

    @_serialised
    def recall(self, slot: Slot[T]) -> T:
        return self._transcript.state(slot)

    @_serialised
    def keep(self, slot: Slot[T], value: T) -> None:
        self._transcript.set_state(slot, value)

    # A request

    def route(self, model: ChatModel) -> Route:
        return Route(SavedRouteState(self.recall, self.keep), model)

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
        history = self._transcript.history(sent, record=record and not is_replay)
        if self._intake.has_cut:
            self.notify(f"a message over {MAX_MESSAGE_CHARS:,} characters loses its middle")
        given = RenderInput(history, self.eraser.text(system), has_tools, is_replay)
        if not is_replay:
            self._checkpoints.observe_request()
        prepared = self._preparer.prepare(given, budget)
        self._save()
        return prepared

    @_serialised
    def refit(self, prepared: PreparedRequest, budget: Budget) -> PreparedRequest:
        """Fit again if the final request has less room than was known when it was prepared."""
        refitted = self._preparer.refit(prepared, budget)
        self._save()
        return refitted

    @_serialised
    def preview(self, messages: Sequence[Message]) -> Fitted:
        """Fit the host's whole list as the next request would be, and keep no fold."""
        given = RenderInput(
            self._transcript.record(messages), self._preparer.system, is_replay=True
        )
        return self._preparer.prepare(given, self._context.budget).fitted

    @_serialised
    def observe_answer(self, request: Payload) -> None:
        """Note that the provider has answered the latest request, which was sent in this form."""
        if self._preparer.latest:
            self._checkpoints.observe_answer(self._preparer.latest, request)

    @_serialised
    def observe_calls(self) -> None:
        """Note that the model has called tools, which are about to run."""
        self._checkpoints.observe_calls()

    @_serialised
    def final_checkpoint(self, cause: Cause = "end") -> CheckpointJob | None:
        """Return the checkpoint that is due as the conversation ends, for the caller to write."""
        self._save(urgent=True)
        return self._checkpoints.final_job(cause)

    @_serialised
    def observe_response(self, usage: Usage) -> None:
        self._preparer.observe_response(usage)

    @_serialised
    def observe_overflow(self, window: int | None, counted: int = 0) -> bool:
        """Arrange for a smaller request, and say whether there can be one."""
        return self._preparer.observe_overflow(window, counted)

    @_serialised
    def unfitted_size(self) -> tuple[int, int]:
        """Count the messages and tokens of the latest request as the host built it."""
        return self._preparer.unfitted_size()

    # The host's working list

    @_serialised
    def fork(self, messages: Sequence[Message], parents: Iterable[Parent]) -> None:
        """Take over a parent's history, if nobody has spoken in this branch yet."""
        if not self._transcript.entries:
            self._fork(messages, parents, opens_turn=False)

    @_serialised
    def compact(self, messages: Sequence[Message]) -> None:
        """Shrink the history now, as the user has asked."""
        history = self._transcript.record(messages)
        self._backend.compact()
        self._preparer.prepare(RenderInput(history, self._preparer.system), self._context.budget)
        self._save()

    @_serialised
    def can_release(self, least_messages: int, least_chars: int) -> bool:
        """Say whether the host could drop that much, of either kind, from its list."""
        latest, transcript = self._preparer.latest, self._transcript
        if not latest or not release.is_worthwhile(transcript, latest, least_messages, least_chars):
            return False
        self._save()
        return transcript.saved

    @_serialised
    def release(self, messages: Sequence[Message]) -> Release:
        history = self._transcript.record(messages)
        self._save(urgent=True)
        if self._preparer.latest is None or not self._transcript.saved:
            return Release()
        released = release.release(self._transcript, history, self._preparer.latest)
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
        progress = self._options.search.progress(self._transcript.journal)
        status = describe_status(status_of(self._transcript, self._backends.name, progress))
        return f"Off the record: nothing new is stored\n{status}" if self.is_off_record else status

    @_serialised
    def count_hints(self) -> int:
        """Count the hints that were chosen for the message which has just opened a turn."""
        entries, hints = self._transcript.entries, additions_of(self._transcript).hints
        return len(hints.get(entries[-1].ref, ())) if entries else 0

    @_serialised
    def explain(self) -> str:
        return explain(self._transcript, self.viewer, self._backend)

    @_serialised
    def save(self) -> None:
        """Write all that is waiting, so that a command can read it in the journal."""
        self._save(urgent=True)

    @_serialised
    def continue_from(self, sources: Sources, source: str, goal: str) -> str:
        """Go on from another conversation, and return the brief that requests now carry."""
        text = continuation.begin(self._context, sources, source, goal)
        self._save(urgent=True)
        return text

    def notify(self, text: str) -> None:
        """Tell the user, once. It takes no lock, so background work may call it."""
        self._saver.notify(text)

    def try_close(self) -> bool:
        """Close it unless it is in use, and say whether dropping it would lose nothing."""
        if not self._lock.acquire(blocking=False):
            return False
        with failing_open("closing a conversation"):
            self.save()
            self._checkpoints.cancel()
            self._backend.close()
        self._lock.release()
        transcript = self._transcript
        return transcript.saved or transcript.is_off_record or transcript.journal.path is None

    @property
    def _transcript(self) -> Transcript:
        return self._context.transcript

    def _open(self, journal: Journal, viewer: Viewer, model: ChatModel) -> None:
        transcript = Transcript(journal, self._session, scope=viewer.scope.key, owner=viewer.reader)
        home = self._journal.home
        if not transcript.entries and off_record.covers(home, self._session):
            off_record.mark(home, self._session)
        if off_record.is_marked(home, transcript.id):
            # Magic Context would copy each message to the shared store.
            transcript.is_off_record, self._backends = True, EmbeddedFactory()
            self._options = replace(self._options, checkpoints=False)
        transcript.intake = self._intake
        self._intake.eraser = eraser_for(journal, viewer.reader, transcript.id)
        governor = Governor(transcript, self._backends.name)
        self._context = ConversationContext(
            transcript, governor, viewer, self.notify, self._saver.log, model, self._options
        )
        self._backend = self._backends.open(self._context)
        self._checkpoints = Checkpoints(self._context)
        self._preparer = RequestPreparer(self._context, self._backend, self._backends.name)

    def _reopen(self, journal: Journal) -> None:
        """Start again on a journal that an erasure or a repair replaced, perhaps in mid-turn."""
        self._checkpoints.cancel()
        self._backend.close()
        old = self._context
        self._open(journal, old.viewer, old.model)
        self._context.speaker = old.speaker
        self._transcript.take_unsaved(old.transcript)

    def _has_gone_off_record(self) -> bool:
        """Look each time, as Hermes may have run the slash command in another process."""
        is_on_record = not self._transcript.is_off_record
        return is_on_record and off_record.is_marked(self._journal.home, self.id)

    def _mark_off_record(self) -> None:
        for session in (self.id, self._session):
            off_record.mark(self._journal.home, session)
        if self._has_gone_off_record():
            self._reopen(self.journal)

    def _fork(
        self, messages: Sequence[Message], parents: Iterable[Parent], *, opens_turn: bool
    ) -> None:
        for parent in parents:
            if self._transcript.inherit(parent, messages, opens_turn=opens_turn):
                if parent.transcript.is_off_record and not self.is_off_record:
                    self._mark_off_record()
                    self._transcript.inherit(parent, messages, opens_turn=opens_turn)
                notes = Facts(parent.transcript.journal, "note", parent.transcript.id)
                for note in reversed(notes.active()):
                    self._context.notes.write(note.content)
                return

    def _save(self, *, urgent: bool = False) -> None:
        self._saver.save(self._transcript, urgent=urgent)
