"""The path of a request: align with the journal, render, fit. And what follows from the reply."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from queue import SimpleQueue
from typing import Any

from magic_hermes.hermes.fail_open import describe, logger

from ..errors import JournalCorrupt, JournalError, NotFound
from ..fitting.budget import Budget
from ..fitting.governor import Draft, Fitted, Governor
from ..journal.transcript import Transcript
from ..memory.scope import Scope
from ..message import Message
from ..model import Usage
from ..redaction import mask
from .backend import BackendFactory, ConversationContext, RenderInput, ToolError
from .status import request_event

_SAVE_RETRY_SECONDS = 30


@dataclass(frozen=True)
class PreparedRequest:
    """A request that is ready to go, and what it was made from."""

    request: RenderInput
    draft: Draft
    budget: Budget
    fitted: Fitted
    extends_last: bool
    """False when something that the model was shown before has changed or gone."""


class Conversation:
    """Shared by every engine copy that has this session. Callers hold `lock`."""

    def __init__(self, transcript: Transcript, backends: BackendFactory, scope: Scope) -> None:
        self.lock = threading.RLock()
        self.transcript = transcript
        self.governor = Governor(transcript, backends.name)
        self.context = ConversationContext(transcript, self.governor, scope, self.notify, self.log)
        self.backend_name = backends.name
        self.backend = backends.open(self.context)
        self.tell_user: Callable[[str], None] = logger.warning
        self.latest: PreparedRequest | None = None
        self._logged: SimpleQueue[tuple[str, dict[str, Any]]] = SimpleQueue()
        self._told: set[str] = set()
        self._next_save = 0.0

    def open_turn(self, messages: Sequence[Message], scope: Scope) -> None:
        self.context.scope, self.transcript.scope = scope, scope.key
        self.transcript.open_turn(messages)
        if scope.problem:
            self.notify(scope.problem)
        self.backend.observe_turn_start()

    def prepare(self, request: RenderInput, budget: Budget) -> PreparedRequest:
        if not request.is_replay:
            self.transcript.set_state("budget", asdict(budget))
        return self.fit(request, self.backend.render(request), budget)

    def fit(self, request: RenderInput, draft: Draft, budget: Budget) -> PreparedRequest:
        fitted = self.governor.fit(draft, budget, keep=not request.is_replay)
        shown = self.latest.fitted.items if self.latest else []
        extends = len(shown) <= len(fitted.items) and all(
            old.message.text == new.message.text or old.message.role != "tool"
            for old, new in zip(shown, fitted.items, strict=False)
        )
        prepared = PreparedRequest(request, draft, budget, fitted, extends and not fitted.receipt)
        if request.is_replay:
            return prepared
        self.latest = prepared
        if budget.mode == "soft_warn" and fitted.over_target:
            limit = "the model's window" if fitted.over_limit else "the target size"
            self.notify(f"requests exceed {limit}; budget_mode is soft_warn, so nothing is trimmed")
        self.save()
        return prepared

    def observe_response(self, usage: Usage) -> None:
        if (sent := self.latest) is None:
            return
        self.governor.observe_usage(sent.budget, sent.fitted.estimate, usage.prompt)
        self.transcript.log("request", request_event(self.backend_name, sent, usage))
        self.backend.observe_response(sent.fitted, usage)

    def observe_overflow(self, stated_limit: int | None) -> bool:
        """Arrange for a smaller request, and say whether there can be one."""
        sent = self.latest
        if sent is None or sent.budget.mode == "soft_warn" or sent.fitted.over_limit:
            return False
        self.governor.observe_overflow(sent.budget, sent.fitted.estimate, stated_limit)
        self.backend.observe_overflow(stated_limit)
        return True

    def close_turn(self, messages: Sequence[Message]) -> None:
        self.transcript.record(messages)
        self.save(urgent=True)
        self.backend.observe_turn_end()

    def call_tool(self, name: str, arguments: Mapping[str, Any]) -> str:
        self.save()  # search reads the journal
        try:
            return self.backend.call_tool(name, arguments)
        except NotFound as error:
            raise ToolError(str(error)) from error

    def compact(self, messages: Sequence[Message]) -> PreparedRequest:
        """Shrink now, and show what the next request would be."""
        history = self.transcript.record(messages)
        self.backend.compact()
        system = self.latest.request.system if self.latest else ""
        return self.prepare(RenderInput(history, system), self.context.budget)

    def save(self, *, urgent: bool = False) -> None:
        """Write behind. After a failure, requests stop waiting for the journal for a while."""
        while not self._logged.empty():
            self.transcript.log(*self._logged.get())
        if not urgent and time.monotonic() < self._next_save:
            return
        try:
            self.transcript.flush()
            self._next_save = 0.0
        except JournalCorrupt:
            raise
        except JournalError as error:
            self._next_save = time.monotonic() + _SAVE_RETRY_SECONDS
            self.notify(
                f"the journal cannot be written; it will catch up later ({describe(error)})"
            )

    def notify(self, text: str) -> None:
        if (text := mask(text)) not in self._told:
            self._told.add(text)
            self.log("notice", {"text": text})
            self.tell_user(f"magic-hermes: {text}")

    def log(self, kind: str, body: dict[str, Any]) -> None:
        """From any thread. The event reaches the journal with the next save."""
        self._logged.put((kind, body))

    def close(self) -> None:
        self.save(urgent=True)
        self.backend.close()
