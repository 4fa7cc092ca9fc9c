"""Prepare a request from a history, and keep what it was made from."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

from ..fitting.governor import Draft, Fitted
from ..journal.state import Slot
from ..model import Usage
from ..providers.common import Payload, RequestFormat
from ..providers.limits import Budget
from ..providers.route import Route
from ..providers.rules import merge_users
from ..tokens import message_tokens, text_tokens
from . import continuation
from .backend import Backend, RenderInput
from .context import ConversationContext


@dataclass(frozen=True)
class PreparedRequest:
    given: RenderInput
    draft: Draft
    budget: Budget
    fitted: Fitted
    extends_last: bool
    """False when something that the model was shown before has changed or gone."""

    def event(self, backend: str, usage: Usage) -> dict[str, Any]:
        """Return the event that the journal keeps of this request, once it is answered."""
        parts = {"system": text_tokens(self.fitted.system), "tools": self.budget.tools}
        parts |= {"summary": 0, "messages": 0, "output": 0}
        for item in self.fitted.items:
            is_output = item.message.role == "tool"
            part = "output" if is_output else "messages" if item.position else "summary"
            parts[part] += message_tokens(item.message)
        tokens = usage.prompt or self.fitted.tokens
        scale = tokens / max(sum(parts.values()), 1)
        return {
            "backend": backend,
            "ordinal": len(self.given.history.entries),
            "window": self.budget.window,
            "tokens": tokens,
            "cached": usage.cache_read,
            "output": usage.output,
            "folded": not self.extends_last,
            "prices": asdict(self.budget.prices),
            "parts": {name: round(estimate * scale) for name, estimate in parts.items()},
        }


def with_history(request_format: RequestFormat, request: Payload, fitted: Fitted) -> Payload:
    messages = merge_users([item.message for item in fitted.items])
    return request_format.write(request, fitted.system, messages)


@dataclass(frozen=True)
class SavedRouteState:
    """Keeps what a route learns in a conversation's state."""

    recall: Callable[[Slot[Any]], Any]
    keep: Callable[[Slot[Any], Any], None]

    def get(self, key: str, /) -> Any:
        return self.recall(Slot(key, {}))

    def __setitem__(self, key: str, value: dict[str, Any], /) -> None:
        self.keep(Slot(key, {}), value)


class RequestPreparer:
    """Has the backend render each request and the governor fit it, and tells both the reply."""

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
        self._context.governor.observe_cache(sent.budget, usage, extends_last=sent.extends_last)
        transcript = self._context.transcript
        route = Route(SavedRouteState(transcript.state, transcript.set_state), self._context.model)
        if notice := route.observe_count(sent.fitted.sent_as({}, sent.budget), usage.prompt):
            self._context.notify(notice)
        transcript.log("request", sent.event(self._backend_name, usage))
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
