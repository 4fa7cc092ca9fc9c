"""From a history to a request: the backend renders, the governor fits, both hear the reply."""

from __future__ import annotations

from ..fitting.governor import Draft
from ..model import Usage
from ..providers.limits import Budget
from ..tokens import message_tokens
from . import continuation
from .backend import Backend, RenderInput
from .context import ConversationContext
from .request import PreparedRequest


class Renderer:
    def __init__(self, context: ConversationContext, backend: Backend, backend_name: str) -> None:
        self._context, self._backend, self._backend_name = context, backend, backend_name
        self.latest: PreparedRequest | None = None
        """The last request of this process that was no replay."""

    @property
    def system(self) -> str:
        return self.latest.given.system if self.latest else ""

    def prepare(self, given: RenderInput, budget: Budget) -> PreparedRequest:
        if not given.is_replay:
            self._context.budget = budget
        draft = continuation.added_to(self._backend.render(given), self._context)
        return self._fit(given, draft, budget)

    def refit(self, prepared: PreparedRequest, budget: Budget) -> PreparedRequest:
        if self._context.governor.still_fits(prepared.fitted, budget):
            return self.latest or prepared
        return self._fit(prepared.given, prepared.draft, budget)

    def observe_response(self, usage: Usage) -> None:
        if (sent := self.latest) is None:
            return
        self._context.governor.observe_usage(sent.budget, sent.fitted.estimate, usage.prompt)
        self._context.transcript.log("request", sent.event(self._backend_name, usage))
        self._backend.observe_response(sent.fitted, usage)

    def observe_overflow(self, window: int | None, counted: int) -> bool:
        sent, governor = self.latest, self._context.governor
        if sent is None or sent.budget.mode == "soft_warn" or sent.fitted.over_limit:
            return False
        governor.observe_overflow(sent.budget, sent.fitted.estimate, counted or window)
        self._backend.observe_overflow(window)
        return True

    def unfitted_size(self) -> tuple[int, int]:
        held = self.latest.given.history.sent if self.latest else ()
        return len(held), sum(map(message_tokens, held)) + self._context.budget.tools

    def _fit(self, given: RenderInput, draft: Draft, budget: Budget) -> PreparedRequest:
        fitted = self._context.governor.fit(draft, budget, keep=not given.is_replay)
        shown = self.latest.fitted.items if self.latest else []
        extends = len(shown) <= len(fitted.items) and all(
            old.message.text == new.message.text or old.message.role != "tool"
            for old, new in zip(shown, fitted.items, strict=False)
        )
        prepared = PreparedRequest(given, draft, budget, fitted, extends and not fitted.receipt)
        if given.is_replay:
            return prepared
        self.latest = prepared
        if budget.mode == "soft_warn" and fitted.over_target:
            limit = "the model's window" if fitted.over_limit else "the target size"
            self._context.notify(
                f"requests exceed {limit}; budget_mode is soft_warn, so nothing is trimmed"
            )
        return prepared
