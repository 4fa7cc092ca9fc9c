"""Rewrite one agent's requests, at whichever seam the host offers."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, TypeVar

from magic_hermes_governor.attribution import hermes
from magic_hermes_governor.conversation import (
    Conversation,
    PreparedRequest,
    UnrecordedConversation,
    with_history,
)
from magic_hermes_governor.errors import OverBudget
from magic_hermes_governor.fail_open import failing_open
from magic_hermes_governor.journal import fingerprint
from magic_hermes_governor.message import Item, Message, from_chat
from magic_hermes_governor.model import ChatModel
from magic_hermes_governor.providers import (
    CHAT,
    FORMATS,
    Budget,
    ParseCache,
    Payload,
    RequestFormat,
    Route,
    RouteState,
    SentRequest,
    limits,
)

from ..profile.profile import LiveProfile
from . import internals, replies
from .prices import prices_of

T = TypeVar("T")
HostMessages = Sequence[Mapping[str, Any]]


class Requester(Protocol):
    """The agent whose requests these are."""

    id: str
    profile: LiveProfile
    model: ChatModel
    withholds_user_profile: bool

    @property
    def agent(self) -> Any: ...

    @property
    def conversation(self) -> Conversation: ...


@dataclass
class _RequestAttempt:
    """The request that is under way."""

    sent: SentRequest | None = None
    withheld: str = ""
    """The reason why the request must not be sent, if there is one."""
    parsed: dict[RequestFormat, ParseCache] = field(default_factory=dict)
    state: RouteState | None = None
    """The state of a background review, which may not write to the conversation."""


class RequestPath:
    def __init__(self, requester: Requester) -> None:
        self._requester = requester
        self._selected: PreparedRequest | None = None
        """The request under way, as `select_context` prepared it."""
        self._own, self._reviews = _RequestAttempt(), _RequestAttempt()
        self._has_answered = False

    def select(self, request_messages: list[Payload], history: HostMessages) -> list[Payload]:
        """Answer `select_context`, where we see the exact transcript and Hermes converts it."""
        tools = getattr(self._requester.agent, "tools", None)
        request = self._for_reader({"messages": request_messages, "tools": tools})
        self._requester.conversation.record(read_messages(history))
        with suppress(OverBudget):  # `rewrite` finds the same, and can refuse
            self._selected = self._prepare(*CHAT.read(request), request)
            request = with_history(CHAT, request, self._selected.fitted)
        return list(request["messages"])

    def forget_selection(self) -> None:
        self._selected = None
        self._reviews = _RequestAttempt()

    def rewrite(self, api_mode: str, request: Payload, task_id: str) -> Payload | None:
        """Answer `llm_request`, which is the last look at a request on every attempt."""
        attempt = self._attempt
        attempt.sent, attempt.withheld = None, ""
        request = self._for_reader(request)
        if (request_format := FORMATS.get(api_mode)) is None:
            return self._erased(request)
        with failing_open("rewriting a request"):
            try:
                prepared, written = self._fitted(request_format, request)
            except OverBudget as reason:
                attempt.withheld = str(reason)
                return request
            if not prepared.extends_last:
                internals.forget_reads(task_id, self._requester.id)
            sent = prepared.fitted.sent_as(self._erased(written), prepared.budget)
            attempt.sent = self._route.finish(request_format, sent)
            return attempt.sent.request
        # The last resort. Sending the transcript as it is would end a long conversation.
        known = None
        with failing_open("reading a provider's limits"):
            known = self._route.unsaved_state()
        with closing(UnrecordedConversation(known)) as unrecorded:
            return unrecorded.fit(
                request_format, self._erased(request), self._requester.model
            ).request

    def refusal(self, api_mode: str) -> Any:
        """Return the reply that takes the place of a request which must not be sent."""
        if not (reason := self._attempt.withheld):
            return None
        return FORMATS[api_mode].reply(
            f"magic-hermes did not send this request: {reason}. budget_mode is fail_closed,"
            " so they were not trimmed. /undo takes the turn back; hard_cascade would trim it."
        )

    def observe_answer(self) -> None:
        self._has_answered = True
        self._route.observe_answer()
        if self._attempt is self._own and self._own.sent:
            self._requester.conversation.observe_answer(self._own.sent.request)

    def reason_to_try_again(self, error: BaseException) -> str:
        """Return why the request is worth repeating, or nothing if the error is Hermes' own."""
        conversation, is_own = self._requester.conversation, self._attempt is self._own
        if (sent := self._attempt.sent) and (refusal := replies.refusal_in(error)):
            remedy = self._route.observe_refusal(refusal, sent)
            if remedy.notice and is_own:
                conversation.notify(remedy.notice)
            can_retry = remedy.retry
            if remedy.overflow_tokens and is_own:
                window = refusal.limit or None
                can_retry = conversation.observe_overflow(window, remedy.overflow_tokens)
            return replies.RETRYING[refusal.kind] if can_retry else ""
        size = conversation.unfitted_size()
        misread = replies.mistaken_for_overflow(error, *size, self._requester.model.window)
        return f"the provider failed with {type(error).__name__}" if misread else ""

    def fit_transcript(self, messages: list[Payload]) -> list[Payload]:
        """Fit a request that Hermes builds from its transcript and sends past every seam."""
        with failing_open("fitting a closing summary"):
            if not internals.is_background_review():
                fitted = self._requester.conversation.preview(read_messages(messages))
                written = with_history(CHAT, {"messages": []}, replace(fitted, system=""))
                messages = self._route.finish_messages(written["messages"])
        return self._erased(messages)

    @property
    def _attempt(self) -> _RequestAttempt:
        """Return the current attempt. A review runs beside its parent, under the same id."""
        return self._reviews if internals.is_background_review() else self._own

    @property
    def _route(self) -> Route:
        route, attempt = self._requester.conversation.route(self._requester.model), self._attempt
        if attempt is self._reviews and attempt.state is None:
            attempt.state = route.unsaved_state()
        return replace(route, state=attempt.state or route.state)

    def _for_reader(self, request: Payload) -> Payload:
        """Take USER.md out of the system prompt, in any format, if it is not this reader's."""
        if not self._requester.withholds_user_profile:
            return request
        edited = {name: request[name] for name in ("system", "instructions") if name in request}
        edited = _without_user_profile(edited)
        first, *rest = request.get("messages") or [{}]
        if first.get("role") in ("system", "developer"):
            edited["messages"] = [_without_user_profile(first), *rest]
        return {**request, **edited}

    def _erased(self, value: T) -> T:
        """Remove erased text, whatever a backend or the host has kept of it."""
        with failing_open("leaving out erased text"):
            erased: T = self._requester.conversation.eraser.value(value)
            return erased
        return value

    def _fitted(
        self, request_format: RequestFormat, request: Payload
    ) -> tuple[PreparedRequest, Payload]:
        if self._selected is None or internals.is_background_review():
            cache = self._attempt.parsed.setdefault(request_format, ParseCache())
            prepared = self._prepare(*request_format.read(request, cache), request)
            return prepared, with_history(request_format, request, prepared.fitted)
        prepared = self._requester.conversation.refit(self._selected, self._budget(request))
        if prepared is self._selected:
            return prepared, request
        system, sent = request_format.read(request)
        fitted = replace(
            prepared.fitted, system=system, items=_as_sent(prepared.fitted.items, sent)
        )
        return prepared, with_history(request_format, request, fitted)

    def _prepare(self, system: str, messages: list[Message], request: Payload) -> PreparedRequest:
        return self._requester.conversation.prepare(
            system,
            messages,
            self._budget(request),
            has_tools="ctx_expand" in limits.tool_definitions(request),
            record=not internals.engine_has("select_context"),  # which records the transcript
            is_replay=internals.is_background_review(),
        )

    def _budget(self, request: Payload) -> Budget:
        settings, model = self._requester.profile.settings, self._requester.model
        tools = limits.tool_definitions(request)
        # A model without the tools cannot get folded content back, so it keeps all that fits.
        target = settings.target_tokens or (None if "ctx_expand" in tools else model.window)
        budget = self._route.budget(request, target, settings.budget_mode)
        prices = prices_of(model, self._requester.agent, may_look_up=self._has_answered)
        return replace(budget, prices=prices, now=time.time())


def _without_user_profile(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _without_user_profile(inner) for name, inner in value.items()}
    if isinstance(value, list):
        return list(map(_without_user_profile, value))
    return hermes.without_user_profile(value) if isinstance(value, str) else value


def _as_sent(items: Sequence[Item], sent: Sequence[Message]) -> list[Item]:
    """Swap the chat-shaped source of each message for the one that the host made of it."""
    sources = {fingerprint(message): message.source for message in sent if message.role != "user"}
    if users := [message for message in sent if message.role == "user"]:
        latest = [item for item in items if item.message.role == "user"][-1]
        sources[fingerprint(latest.message)] = users[-1].source
    # Each is used once, from the end: the newest carry the cache markers.
    swapped = [
        item._replace(
            message=item.message._replace(source=sources.pop(fingerprint(item.message), None))
        )
        for item in reversed(items)
    ]
    return swapped[::-1]


def read_messages(history: HostMessages) -> list[Message]:
    """Convert Hermes' working list to our messages."""
    return [from_chat(raw) for raw in history if isinstance(raw, Mapping)]
