"""Have a model write a checkpoint, and store what passes the audit.

The writer reads the journal and holds no conversation's lock, so it can run in any thread or
process. Whatever goes wrong, the earlier checkpoint stays.
"""

from __future__ import annotations

import hashlib
import json
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from ..errors import JournalError, describe
from ..fail_open import logged
from ..journal.database import Journal
from ..journal.refs import MESSAGE_REF
from ..message import Message
from ..model import ChatModel, Completer, Completion, Usage
from ..providers import FORMATS, Payload
from ..providers.common import with_messages_added
from ..secrets import mask
from ..tokens import text_tokens
from ..transcript.transcript import Transcript
from . import schedule
from .excerpt import Summary, excerpt
from .prompt import audited, prompt_for
from .record import Checkpoint, latest_in, save
from .schedule import CheckpointAttempt

EXCERPT_TOKENS = 16_000  # the auxiliary model's window may be small
ANSWER_TOKENS = 4_000  # with room for a model that thinks first

_SECONDS = 180
_NO_REPLY = "[no reply]"

Summaries = Callable[[Journal, str], Sequence[Summary]]
"""Returns those that a backend has of a conversation."""


class NoCheckpoint(Exception):
    """Says why none was written, without any text of the conversation."""


@dataclass(frozen=True)
class CachedRequest:
    """A request that was answered, and that the provider can read again from its cache."""

    payload: Payload
    last_ref: str
    """The last message in it."""
    expires: float
    generation: int
    """The journal's when it was made. After an erasure it must not be sent again."""


@dataclass(frozen=True)
class CheckpointJob:
    """Says what to write a checkpoint of. It can be pickled, for a process that is ending."""

    conversation: str
    model: ChatModel
    request: CachedRequest | None = None
    """Without one, the auxiliary route gets a shortened text."""
    newest_message: int | None = None
    """For a job in the background. A newer one means a turn, which may need the same server."""


class CheckpointWriter:
    def __init__(
        self, journal: Journal, completer: Completer, summaries: Summaries = lambda *_: ()
    ) -> None:
        self._journal, self._completer, self._summaries = journal, completer, summaries
        self.usages: list[Usage] = []
        """What each answered call has cost."""

    def write(
        self, job: CheckpointJob, cancelled: threading.Event, tokens: int = EXCERPT_TOKENS
    ) -> bool:
        """Make one call unless nothing is new, and say whether more is left to cover."""
        journal, name = self._journal, job.conversation
        generation, transcript = journal.stored_generation(), Transcript(journal, name)
        covered, previous = latest_in(journal, transcript.entries)
        if not schedule.has_new_work(transcript, covered):
            return False
        request, sent = job.request, self._place_of_request(job, transcript, generation)
        if sent and (through := _with_reply(transcript, sent)) <= covered:
            return False
        is_yielding = job.newest_message is not None and self._completer.has_one_slot(job.model)
        stop = _Stop(journal, job.newest_message if is_yielding else None, cancelled)
        with _attempt(journal, name, stop) as event:
            if request and sent:
                answer = self._ask_again(job, transcript, sent, previous, stop)
            else:
                text, through = excerpt(transcript, covered, tokens, self._summaries(journal, name))
                prompt = mask(prompt_for(previous, transcript.entries[through - 1].created))
                answer = self._ask_auxiliary(job, f"{prompt}\n\n{text}", stop)
            self.usages.append(answer.usage)
            event |= _spending(answer.usage)
            notes, dropped = audited(answer.text, transcript, through)
            if answer.truncated or not notes:
                raise NoCheckpoint("the model's answer was cut off, or was not a checkpoint")
            shown = json.dumps(request.payload, default=str) if request and sent else ""
            sources = {*(previous.sources if previous else ()), *MESSAGE_REF.findall(shown)}
            sources -= {entry.ref for entry in transcript.entries}
            spans_scopes = _spans_scopes(transcript, through)
            checkpoint = Checkpoint(tuple(notes), tuple(sorted(sources)), spans_scopes)
            with journal.transaction() as db:
                if journal.stored_generation() != generation:
                    raise NoCheckpoint("something was erased while it was being written")
                save(db, transcript.entries[through - 1].ref, checkpoint)
                receipt = _receipt(checkpoint, previous, covered, through, answer.usage)
                _log(journal, name, "checkpoint", {**receipt, "dropped": dropped})
        return not sent and schedule.has_new_work(transcript, through)

    def write_all(self, job: CheckpointJob, cancelled: threading.Event) -> None:
        """Cover the whole conversation, in as many calls as that takes."""
        while self.write(job, cancelled):
            pass

    def catch_up(self, job: CheckpointJob, cancelled: threading.Event) -> None:
        """Cover other conversations that this job's model has missed, up to the daily cap."""
        for name in schedule.missed(self._journal, job.model.name):
            if name != job.conversation and schedule.is_behind(self._journal, name):
                if not schedule.take_catch_up(self._journal):
                    return
                self.write(replace(job, conversation=name, request=None), cancelled)

    def _place_of_request(self, job: CheckpointJob, transcript: Transcript, generation: int) -> int:
        """Return the ordinal at which the job's request ends, or 0 if it cannot be used."""
        request = job.request
        if not request or request.generation != generation or time.time() > request.expires:
            return 0
        if not self._completer.can_resend(job.model):
            return 0
        return next(
            (n for n, e in enumerate(transcript.entries, 1) if e.ref == request.last_ref), 0
        )

    def _ask_again(
        self,
        job: CheckpointJob,
        transcript: Transcript,
        sent: int,
        previous: Checkpoint | None,
        stop: threading.Event,
    ) -> Completion:
        """Send the request as it was, followed by its reply and the question.

        Some models insist that roles alternate, so a stand-in takes the place of a missing reply.
        """
        assert job.request is not None
        through = _with_reply(transcript, sent)
        reply = transcript.message(through).text.strip() if through > sent else ""
        prompt = prompt_for(previous, transcript.entries[through - 1].created)
        added = [Message("assistant", reply or _NO_REPLY), Message("user", prompt)]
        payload = with_messages_added(FORMATS[job.model.api_mode], job.request.payload, added)
        return self._completer.send(job.model, payload, stop)

    def _ask_auxiliary(self, job: CheckpointJob, text: str, stop: threading.Event) -> Completion:
        messages = [{"role": "user", "content": text}]
        answer = self._completer.complete(
            job.model, None, messages, stop, max_tokens=ANSWER_TOKENS, timeout=_SECONDS
        )
        estimate = Usage(text_tokens(text), output=text_tokens(answer.text))
        return answer if answer.usage.prompt else answer._replace(usage=estimate)


class _Stop(threading.Event):
    """Is set once the call is cancelled, has taken too long, or is in the way of a turn.

    A turn shows in the journal before its request is sent, whichever process it runs in.
    """

    def __init__(self, journal: Journal, newest: int | None, cancelled: threading.Event) -> None:
        super().__init__()
        self._journal, self._newest, self._cancelled = journal, newest, cancelled
        self._deadline = time.monotonic() + _SECONDS

    @property
    def gives_way(self) -> bool:
        with logged("looking for a new turn", JournalError):
            is_overtaken = self._newest not in (None, schedule.newest_message(self._journal))
            return is_overtaken or self._cancelled.is_set()
        return True

    def is_set(self) -> bool:
        return time.monotonic() > self._deadline or self.gives_way


@contextmanager
def _attempt(journal: Journal, conversation: str, stop: _Stop) -> Iterator[dict[str, Any]]:
    """Log a call with what it cost, and turn any failure into `NoCheckpoint`.

    The try counts as failed until it has ended, so that a killed process backs off too.
    """
    before = CheckpointAttempt.read(journal, conversation)
    event: dict[str, Any] = {"task": "checkpoint"}
    CheckpointAttempt(time.time(), before.failures + 1).write(journal, conversation)
    try:
        if stop.is_set():
            raise NoCheckpoint
        yield event
    except Exception as error:  # whatever the host's client raises
        if stop.gives_way and "output" not in event:
            before.write(journal, conversation)
            raise NoCheckpoint("it was stopped, to make way for other work") from error
        cause = (
            str(error)
            if isinstance(error, NoCheckpoint)
            else f"the call failed ({mask(describe(error))})"
        )
        if stop.is_set() and "output" not in event:
            cause = f"the model gave no answer in {_SECONDS} s"
        _log(journal, conversation, "background", {**event, "error": f"no checkpoint: {cause}"})
        raise NoCheckpoint(cause) from error
    _log(journal, conversation, "background", event)
    CheckpointAttempt(time.time(), 0).write(journal, conversation)


def _with_reply(transcript: Transcript, sent: int) -> int:
    """Return the ordinal of the reply that closed a request's turn, or else the request's own."""
    following = transcript.message(sent + 1) if sent < len(transcript.entries) else None
    return sent + 1 if following and following.role == "assistant" and not following.calls else sent


def _spans_scopes(transcript: Transcript, through: int) -> bool:
    [(scopes,)] = transcript.journal.query(
        "SELECT count(DISTINCT scope) FROM branches b CROSS JOIN messages ON id = message"
        " WHERE b.conversation = ? AND ordinal <= ?",
        [transcript.id, through],
    )
    return bool(scopes > 1)


def _spending(usage: Usage) -> dict[str, int]:
    cached = {"cache_read": usage.cache_read, "cache_write": usage.cache_write}
    return {"input": usage.prompt - sum(cached.values()), **cached, "output": usage.output}


def _receipt(
    checkpoint: Checkpoint, previous: Checkpoint | None, covered: int, through: int, usage: Usage
) -> dict[str, Any]:
    """Describe a checkpoint in the form of a fold's receipt, and like it without text."""
    before, after = ("\n".join(map(str, c.notes if c else ())) for c in (previous, checkpoint))
    return {
        "cause": "checkpoint",
        "ordinal": through,
        "tokens_before": usage.prompt,
        "tokens_after": text_tokens(after),
        "sha256_before": hashlib.sha256(before.encode("utf-8", "replace")).hexdigest(),
        "sha256_after": hashlib.sha256(after.encode("utf-8", "replace")).hexdigest(),
        "digested": None,
        "shortened": [],
        "covers": [covered + 1, through],
        "instructions": [note.ref for note in checkpoint.of_kind("instruction")],
    }


def _log(journal: Journal, conversation: str, kind: str, body: dict[str, Any]) -> None:
    with journal.transaction() as db:
        db.execute(
            "INSERT INTO events (conversation, kind, created, body) VALUES (?, ?, ?, ?)",
            [conversation, kind, time.time(), json.dumps(body)],
        )
