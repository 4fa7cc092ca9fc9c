"""Rewrite one request, at whichever seam the host offers."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from agent.context_engine import ContextEngine

from magic_hermes_governor.conversation.backend import RenderInput
from magic_hermes_governor.conversation.conversation import Conversation, PreparedRequest
from magic_hermes_governor.errors import OverBudget
from magic_hermes_governor.fitting.budget import Budget
from magic_hermes_governor.fitting.governor import Draft, Fitted, Governor
from magic_hermes_governor.journal.database import Journal
from magic_hermes_governor.journal.records import fingerprint
from magic_hermes_governor.journal.transcript import Transcript
from magic_hermes_governor.message import Item, Message
from magic_hermes_governor.providers import limits
from magic_hermes_governor.providers.chat import CHAT
from magic_hermes_governor.providers.common import Payload, RequestFormat, merge_users
from magic_hermes_governor.tokens import text_tokens

from . import internals, sessions
from .fail_open import failing_open
from .session import AgentSession, HostMessages, read_messages

_HAS_SELECT_CONTEXT = hasattr(ContextEngine, "select_context")
_COUNTING_SLACK = 1.1  # a reply cap that is too high gets the request refused


def select(
    seat: AgentSession, request_messages: list[Payload], history: HostMessages
) -> list[Payload]:
    """At `select_context`: we see the exact transcript, and the host converts what we return."""
    request: Payload = {"messages": request_messages, "tools": getattr(seat.agent, "tools", None)}
    sessions.remember(seat)
    seat.using(lambda conversation: conversation.transcript.record(read_messages(history)))
    with suppress(OverBudget):  # `rewrite` finds the same, and can refuse
        seat.selected = _prepare(seat, CHAT, request)
        request = _written(CHAT, request, seat.selected.fitted)
    return list(request["messages"])


def fitted_transcript(seat: AgentSession, messages: list[Payload]) -> list[Payload]:
    """For a request that Hermes builds from its transcript, and sends past every seam."""

    def fit(conversation: Conversation) -> Fitted:
        history = conversation.transcript.record(read_messages(messages))
        system = conversation.latest.request.system if conversation.latest else ""
        asked = RenderInput(history, system, is_replay=True)
        return conversation.prepare(asked, conversation.context.budget).fitted

    with failing_open("fitting a closing summary"):
        return list(
            _written(CHAT, {"messages": []}, replace(seat.using(fit), system=""))["messages"]
        )
    return messages


def rewrite(
    seat: AgentSession, request_format: RequestFormat, request: Payload, task_id: str
) -> Payload:
    """At `llm_request`: the last look at a request, on every attempt."""
    with failing_open("rewriting a request"):
        try:
            if seat.selected and not internals.is_background_review():
                prepared, request = _confirm(seat, request_format, request, seat.selected)
            else:
                prepared = _prepare(seat, request_format, request)
                request = _written(request_format, request, prepared.fitted)
        except OverBudget as reason:
            seat.refusal = str(reason)
            return request
        if not prepared.extends_last:
            internals.forget_file_reads(task_id)
        return _with_room_for_reply(request, prepared.fitted, prepared.budget)
    return _fitted_without_journal(seat, request_format, request)


def _prepare(
    seat: AgentSession, request_format: RequestFormat, request: Payload
) -> PreparedRequest:
    system, sent = request_format.read(request)
    tools = limits.tool_definitions(request)
    budget = _budget(seat, request, tools)
    is_replay = internals.is_background_review()

    def prepare(conversation: Conversation) -> PreparedRequest:
        # Where the host shows us its transcript, the request is not a source of messages.
        history = conversation.transcript.history(
            sent, record=not (is_replay or _HAS_SELECT_CONTEXT)
        )
        return conversation.prepare(
            RenderInput(history, system, "ctx_expand" in tools, is_replay), budget
        )

    return seat.using(prepare)


def _confirm(
    seat: AgentSession, request_format: RequestFormat, request: Payload, selected: PreparedRequest
) -> tuple[PreparedRequest, Payload]:
    """Fit again if the final request has less room than `select_context` knew of."""
    budget = _budget(seat, request, limits.tool_definitions(request))

    def refit(conversation: Conversation) -> PreparedRequest:
        if conversation.governor.still_fits(selected.fitted, budget):
            return conversation.latest or selected
        return conversation.fit(selected.request, selected.draft, budget)

    prepared = seat.using(refit)
    if prepared is selected:
        return prepared, request
    system, sent = request_format.read(request)
    fitted = replace(prepared.fitted, system=system, items=_on_wire(prepared.fitted.items, sent))
    return prepared, _written(request_format, request, fitted)


def _on_wire(items: Sequence[Item], sent: Sequence[Message]) -> list[Item]:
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


def _fitted_without_journal(
    seat: AgentSession, request_format: RequestFormat, request: Payload
) -> Payload:
    """The last resort. Sending the transcript as it is would end a long conversation."""
    system, sent = request_format.read(request)
    budget = _budget(seat, request, limits.tool_definitions(request))
    journal = Journal.in_memory()
    try:
        transcript = Transcript(journal, seat.session)
        draft = Draft(system, transcript.history(sent).items(), managed=True)
        fitted = Governor(transcript, "last resort").fit(draft, budget)
    finally:
        journal.close()
    return finished(request_format, request, fitted, budget)


def finished(
    request_format: RequestFormat, request: Payload, fitted: Fitted, budget: Budget
) -> Payload:
    return _with_room_for_reply(_written(request_format, request, fitted), fitted, budget)


def _budget(seat: AgentSession, request: Payload, tools: str) -> Budget:
    settings, window = seat.profile.settings, seat.model.window
    # A model without the tools cannot get folded content back, so it keeps all that fits.
    target = settings.target_tokens or (None if "ctx_expand" in tools else window)
    reply = limits.reply_room(request, window)
    return Budget(window, reply, text_tokens(tools), target, settings.budget_mode, seat.model.name)


def _written(request_format: RequestFormat, request: Payload, fitted: Fitted) -> Payload:
    return request_format.write(
        request, fitted.system, merge_users([item.message for item in fitted.items])
    )


def _with_room_for_reply(request: Payload, fitted: Fitted, budget: Budget) -> Payload:
    prompt = int(max(fitted.tokens, fitted.estimate) * _COUNTING_SLACK)
    return limits.with_reply_capped(request, max(budget.window - prompt, budget.reply))
