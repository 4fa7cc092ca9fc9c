"""Start a conversation's checkpoints: ahead of a fold, when it goes idle, and when it ends."""

from __future__ import annotations

import threading
import time
from contextlib import suppress
from contextvars import copy_context
from dataclasses import replace

from ..checkpoints import CheckpointJob, CheckpointWriter, NoCheckpoint, latest_in, schedule
from ..checkpoints.writer import CachedRequest
from ..fail_open import failing_open
from ..model import Completer
from ..providers import FORMATS, Payload
from ..providers.limits import with_reply_capped
from .context import ConversationContext
from .request import PreparedRequest

_ADDED_TOKENS = 4_000  # the reply, the question and the previous checkpoint
_STOP_SECONDS = 1


class Checkpoints:
    """Is called under the conversation's lock. Its threads use nothing but the journal."""

    def __init__(self, context: ConversationContext) -> None:
        self._context = context
        self._answered: PreparedRequest | None = None
        self._request: CachedRequest | None = None
        self._made = (0.0, 0)
        """When the latest request was made, and the journal's generation then."""
        self._fold_near_since = 0
        self._has_caught_up = False
        self._timer: threading.Timer | None = None
        self._thread: threading.Thread | None = None
        self._writing = threading.Lock()
        self._cancelled = threading.Event()

    def observe_request(self) -> None:
        self._made = (time.time(), self._context.transcript.journal.generation)
        self._stop_timer()

    def observe_answer(self, prepared: PreparedRequest, payload: Payload) -> None:
        """Keep the request that was just answered, to send it again with one more message."""
        context, entries = self._context, prepared.given.history.entries
        if not (self._is_on and entries):
            return
        fitted, budget, (made_at, generation) = prepared.fitted, prepared.budget, self._made
        # A large result makes a fold look farther off again, so only a fold starts a new round.
        if fitted.receipt or (self._answered and fitted.estimate < self._answered.fitted.estimate):
            self._fold_near_since = 0
        if fitted.fold_due >= schedule.FOLD_AHEAD:
            self._fold_near_since = self._fold_near_since or len(entries)
        self._answered, self._request = prepared, None
        room = budget.window - fitted.tokens - _ADDED_TOKENS
        if context.model.api_mode in FORMATS and room >= budget.reply // 2:
            payload = with_reply_capped(payload, min(budget.reply, room))
            expires = made_at + budget.prices.lifetime
            self._request = CachedRequest(payload, entries[-1].ref, expires, generation)

    def observe_calls(self) -> None:
        """Use the time in which tools run. A server with one slot gets one try for each fold."""
        if (completer := self._completer) and self._answered and self._fold_near_since:
            is_first = self._fold_near_since == len(self._answered.given.history.entries)
            if is_first or not completer.has_one_slot(self._context.model):
                self._write_ahead_of_fold(completer)

    def observe_turn_end(self) -> None:
        if not ((completer := self._completer) and self._answered):
            return
        self._write_ahead_of_fold(completer)
        if not self._context.viewer.is_attended:
            return
        job = self._job()
        # On a server with one slot, another conversation would push this one out of the cache.
        if not (self._has_caught_up or completer.has_one_slot(self._context.model)):
            self._has_caught_up = True
            self._start(completer, job, None)
        self._stop_timer()
        wait = self._made[0] + schedule.idle_seconds(self._answered.budget.prices) - time.time()
        idle = (self._write, completer, job, "idle", self._answered)
        self._timer = threading.Timer(wait, copy_context().run, idle)
        self._timer.daemon = True
        self._timer.start()

    def final_job(self, cause: schedule.Cause) -> CheckpointJob | None:
        """Stop the work in this process, and return what is left for one that outlives it."""
        self.cancel()
        self.wait(_STOP_SECONDS)
        self._cancelled = threading.Event()
        transcript, answered = self._context.transcript, self._answered
        is_wanted = self._is_on and self._context.viewer.is_attended
        if not (is_wanted and answered and self._is_due(cause, answered)):
            return None
        covered, _ = latest_in(transcript.journal, transcript.entries)
        job = self._job() if schedule.has_new_work(transcript, covered) else None
        self._answered = self._request = None
        return job

    def wait(self, seconds: float) -> None:
        if self._thread:
            self._thread.join(seconds)
        if self._writing.acquire(timeout=seconds):  # the timer's thread may be writing
            self._writing.release()

    def cancel(self) -> None:
        self._stop_timer()
        self._cancelled.set()

    @property
    def _is_on(self) -> bool:
        return self._context.options.checkpoints and bool(self._context.transcript.journal.path)

    @property
    def _completer(self) -> Completer | None:
        return self._context.options.completer if self._is_on else None

    def _write_ahead_of_fold(self, completer: Completer) -> None:
        transcript, since = self._context.transcript, self._fold_near_since
        if not since or self._writing.locked() or not self._answered:
            return
        is_covered = latest_in(transcript.journal, transcript.entries[since - 1 :])[1]
        if not is_covered and self._is_due("fold", self._answered):
            self._start(completer, self._job(), "fold")

    def _job(self) -> CheckpointJob:
        transcript = self._context.transcript
        newest = schedule.newest_message(transcript.journal)
        return CheckpointJob(transcript.id, self._context.model, self._request, newest)

    def _is_due(self, cause: schedule.Cause, answered: PreparedRequest) -> bool:
        transcript, prices = self._context.transcript, answered.budget.prices
        return schedule.is_due(
            transcript.journal, transcript.id, cause, answered.fitted.tokens, prices
        )

    def _start(
        self, completer: Completer, job: CheckpointJob, cause: schedule.Cause | None
    ) -> None:
        work = (self._write, completer, job, cause, self._answered)
        self._thread = threading.Thread(
            target=copy_context().run, args=work, name="checkpoint", daemon=True
        )
        self._thread.start()

    def _write(
        self,
        completer: Completer,
        job: CheckpointJob,
        cause: schedule.Cause | None,
        answered: PreparedRequest,
    ) -> None:
        """Write the job's checkpoint if there is a cause, and when it is quiet the missed ones."""
        journal, cancelled = self._context.transcript.journal, self._cancelled
        writer = CheckpointWriter(journal, completer, self._context.options.summaries)
        # The writer has logged why there is no checkpoint.
        with self._writing, failing_open("writing a checkpoint"), suppress(NoCheckpoint):
            if cause != "fold":  # only the turns from now on are in its way
                job = replace(job, newest_message=schedule.newest_message(journal))
            if cause and self._is_due(cause, answered):
                writer.write_all(job, cancelled)
            if cause != "fold":
                writer.catch_up(job, cancelled)

    def _stop_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
