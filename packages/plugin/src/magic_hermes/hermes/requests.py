"""Rewrite one agent's requests, at whichever seam the host offers."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import replace
from typing import Any, Protocol

from magic_hermes_governor.conversation import (
    Conversation,
    PreparedRequest,
    UnrecordedConversation,
    with_history,
    with_room_for_reply,
)
from magic_hermes_governor.errors import OverBudget
from magic_hermes_governor.fail_open import failing_open
from magic_hermes_governor.fitting import Budget
from magic_hermes_governor.journal import fingerprint
from magic_hermes_governor.message import Item, Message
from magic_hermes_governor.model import Model
from magic_hermes_governor.providers import CHAT, FORMATS, Payload, RequestFormat, limits
from magic_hermes_governor.tokens import text_tokens

from ..profile.profile import LiveProfile
from . import compat, errors, internals
from .messages import HostMessages, read_messages


class Speaker(Protocol):
    """The agent whose requests these are."""

    profile: LiveProfile
    model: Model

    @property
    def agent(self) -> Any: ...

    @property
    def conversation(self) -> Conversation: ...


class RequestPath:
    def __init__(self, speaker: Speaker) -> None:
        self._speaker = speaker
        self._selected: PreparedRequest | None = None
        """What `select_context` made of the request that is under way."""
        self._refusal = ""
        """Why the request that is under way must not be sent."""

    def select(self, request_messages: list[Payload], history: HostMessages) -> list[Payload]:
        """At `select_context`: we see the exact transcript, and the host converts our answer."""
        tools = getattr(self._speaker.agent, "tools", None)
        request: Payload = {"messages": request_messages, "tools": tools}
        self._speaker.conversation.record(read_messages(history))
        with suppress(OverBudget):  # `rewrite` finds the same, and can refuse
            self._selected = self._prepare(CHAT, request, is_replay=False)
            request = with_history(CHAT, request, self._selected.fitted)
        return list(request["messages"])

    def forget_selection(self) -> None:
        self._selected = None

    def rewrite(self, api_mode: str, request: Payload, task_id: str) -> Payload | None:
        """At `llm_request`: the last look at a request, on every attempt."""
        self._refusal = ""
        if (request_format := FORMATS.get(api_mode)) is None:
            return None
        with failing_open("rewriting a request"):
            try:
                prepared, written = self._fitted(request_format, request)
            except OverBudget as reason:
                self._refusal = str(reason)
                return request
            if not prepared.extends_last:
                compat.forget_file_reads(task_id)
            return with_room_for_reply(written, prepared.fitted, prepared.budget)
        # The last resort. Sending the transcript as it is would end a long conversation.
        with closing(UnrecordedConversation()) as unrecorded:
            return unrecorded.fit(request_format, request, self._budget(request))[0]

    def refusal(self, api_mode: str) -> Any:
        """The reply that takes the place of a request which must not be sent."""
        if not self._refusal:
            return None
        return FORMATS[api_mode].reply(
            f"magic-hermes did not send this request: {self._refusal}. budget_mode is fail_closed,"
            " so they were not trimmed. /undo takes the turn back; hard_cascade would trim it."
        )

    def reason_to_try_again(self, error: BaseException) -> str:
        """Empty if the error is Hermes' to handle."""
        conversation = self._speaker.conversation
        overflowed, window = errors.stated_overflow(error)
        if overflowed:
            made_room = conversation.observe_overflow(window)
            return "magic-hermes folded more history, and is trying again" if made_room else ""
        size = conversation.unfitted_size()
        misread = errors.mistaken_for_overflow(error, *size, self._speaker.model.window)
        return f"the provider failed with {type(error).__name__}" if misread else ""

    def fit_transcript(self, messages: list[Payload]) -> list[Payload]:
        """For a request that Hermes builds from its transcript, and sends past every seam."""
        with failing_open("fitting a closing summary"):
            if not internals.is_background_review():
                fitted = self._speaker.conversation.preview(read_messages(messages))
                written = with_history(CHAT, {"messages": []}, replace(fitted, system=""))
                return list(written["messages"])
        return messages

    def _fitted(
        self, request_format: RequestFormat, request: Payload
    ) -> tuple[PreparedRequest, Payload]:
        is_replay = internals.is_background_review()
        if self._selected is None or is_replay:
            prepared = self._prepare(request_format, request, is_replay=is_replay)
            return prepared, with_history(request_format, request, prepared.fitted)
        prepared = self._speaker.conversation.refit(self._selected, self._budget(request))
        if prepared is self._selected:
            return prepared, request
        system, sent = request_format.read(request)
        fitted = replace(
            prepared.fitted, system=system, items=_as_sent(prepared.fitted.items, sent)
        )
        return prepared, with_history(request_format, request, fitted)

    def _prepare(
        self, request_format: RequestFormat, request: Payload, *, is_replay: bool
    ) -> PreparedRequest:
        return self._speaker.conversation.prepare(
            *request_format.read(request),
            self._budget(request),
            has_tools="ctx_expand" in limits.tool_definitions(request),
            record=not compat.HAS_SELECT_CONTEXT,  # there, the transcript is the only source
            is_replay=is_replay,
        )

    def _budget(self, request: Payload) -> Budget:
        settings, model = self._speaker.profile.settings, self._speaker.model
        tools = limits.tool_definitions(request)
        # A model without the tools cannot get folded content back, so it keeps all that fits.
        target = settings.target_tokens or (None if "ctx_expand" in tools else model.window)
        reply = limits.reply_room(request, model.window)
        return Budget(
            model.window, reply, text_tokens(tools), target, settings.budget_mode, model.name
        )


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
