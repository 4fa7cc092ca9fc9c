"""Have a model write a checkpoint in the background, once the user's words outgrow their share."""

from __future__ import annotations

import threading
import time
from contextvars import copy_context
from itertools import accumulate
from typing import Any

from ..activity.dialogue import Utterance, words_of
from ..errors import describe
from ..fitting.checkpoint import (
    CHECKPOINT,
    Checkpoint,
    FailedAudit,
    audited,
    checkpoint_of,
    request_for,
)
from ..fitting.overflow import shortened
from ..journal.state import Slot
from ..model import Completer
from ..secrets.redaction import mask
from .context import ConversationContext

_ATTEMPT: Slot[dict[str, Any]] = Slot("checkpoint attempt", {"fold": "", "failures": 0, "time": 0})
_VERBATIM_SHARE = 0.25  # of the words' share: the newest need no checkpoint yet
_CHECKPOINT_SHARE = 0.4
_INPUT_TOKENS = 24_000  # the auxiliary model's window may be small
_MESSAGE_TOKENS = 2_000
_BACKOFF_SECONDS = (60, 6 * 3600)


class Checkpoints:
    """Only the thread that asks the model runs outside the conversation's lock."""

    def __init__(self, context: ConversationContext) -> None:
        self._context = context
        self._thread: threading.Thread | None = None
        self._cancelled = threading.Event()
        self._written: Checkpoint | None = None

    def start_if_due(self) -> None:
        """At most one try for each fold, and ever fewer while they fail."""
        self.collect()
        transcript, options = self._context.transcript, self._context.options
        digest, attempt = self._context.governor.digest, transcript.state(_ATTEMPT)
        if self._thread or not (options.checkpoints and options.completer and digest.outgrown):
            return
        least, most = _BACKOFF_SECONDS
        pause = min(least * (2 ** attempt["failures"] - 1), most)
        if attempt["fold"] == digest.anchor or time.time() < attempt["time"] + pause:
            return
        every = words_of(transcript, through=self._context.governor.needs_after)
        previous = checkpoint_of(transcript, every)
        new = [said for said in every if said.ordinal > (previous.through if previous else 0)]
        if not (words := _to_cover(new, int(digest.outgrown * _VERBATIM_SHARE))):
            return
        # Counted as a failure until it is collected, so that a crash backs off too.
        tried = {"fold": digest.anchor, "failures": attempt["failures"] + 1, "time": time.time()}
        transcript.set_state(_ATTEMPT, tried)
        job = (options.completer, previous, words, int(digest.outgrown * _CHECKPOINT_SHARE))
        self._thread = threading.Thread(
            target=copy_context().run, args=(self._write, *job), name="checkpoint", daemon=True
        )
        self._thread.start()

    def collect(self, seconds: float = 0) -> None:
        """Store one that is finished. The next fold uses it."""
        if self._thread:
            self._thread.join(seconds)
        if not self._thread or self._thread.is_alive():
            return
        written, self._thread, self._written = self._written, None, None
        transcript = self._context.transcript
        if written and transcript.holds(written.through, written.anchor):
            transcript.set_state(CHECKPOINT, written.to_json())
            transcript.set_state(_ATTEMPT, {**transcript.state(_ATTEMPT), "failures": 0})

    def cancel(self) -> None:
        self._cancelled.set()

    def _write(
        self, completer: Completer, previous: Checkpoint | None, words: list[Utterance], tokens: int
    ) -> None:
        context = self._context
        spent: dict[str, Any] = {"task": "checkpoint"}
        given = [*(previous.instructions if previous else ()), *words]
        try:
            request = request_for(previous, words, tokens)
            answer = completer.complete(context.model, None, request, self._cancelled)
            spent |= {"input": answer.usage.prompt, "output": answer.usage.output}
            self._written = checkpoint = audited(answer.text, given, tokens)
            context.log("checkpoint", checkpoint.receipt(given))
        except FailedAudit as error:
            spent["error"] = f"a checkpoint was rejected: {error}"
        except Exception as error:  # noqa: BLE001  (whatever the host's client raises)
            spent["error"] = f"a checkpoint could not be written: {mask(describe(error))}"
        if not self._cancelled.is_set():
            context.log("background", spent)


def _to_cover(words: list[Utterance], verbatim: int) -> list[Utterance]:
    """The oldest, as many as one call takes."""
    newest = sum(total <= verbatim for total in accumulate(s.tokens for s in reversed(words)))
    older = [shortened(said, _MESSAGE_TOKENS) for said in words[: len(words) - newest]]
    return older[: sum(total <= _INPUT_TOKENS for total in accumulate(s.tokens for s in older))]
