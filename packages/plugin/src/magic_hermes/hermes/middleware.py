"""The two middleware callbacks. They fire for every agent in the process, whatever its engine."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from . import internals, sessions
from .agents import registry as children
from .fail_open import failing_open

if TYPE_CHECKING:
    from magic_hermes_governor.conversation.conversation import Conversation

    from .session import AgentSession


class TryAgain(RuntimeError):
    """Hermes retries an error that it does not recognise, and asks for the request anew."""


def register(ctx: Any) -> None:
    ctx.register_middleware("llm_request", on_request)
    ctx.register_middleware("llm_execution", around_call)


def on_request(
    request: dict[str, Any],
    session_id: str = "",
    model: str = "",
    api_mode: str = "",
    task_id: str = "",
    **_: Any,
) -> dict[str, Any] | None:
    if child := children.by_session.get(session_id):
        with failing_open("fitting a child's request"):
            return {"request": child.fit(api_mode, request), "source": "magic-hermes"}
    if (seat := sessions.for_session(session_id, model)) is None:
        return None
    from magic_hermes_governor.providers import FORMATS

    from .requests import rewrite

    with failing_open("fitting a request"):
        seat.refusal = ""
        if api_mode in FORMATS:
            rewritten = rewrite(seat, FORMATS[api_mode], request, task_id)
            return {"request": rewritten, "source": "magic-hermes"}
    return None


def around_call(
    request: dict[str, Any],
    next_call: Callable[[dict[str, Any]], Any],
    session_id: str = "",
    model: str = "",
    api_mode: str = "",
    **_: Any,
) -> Any:
    if (seat := sessions.for_session(session_id, model)) is None:
        return next_call(request)
    if seat.refusal:
        from magic_hermes_governor.providers import FORMATS

        return FORMATS[api_mode].reply(
            f"magic-hermes did not send this request: {seat.refusal}. budget_mode is fail_closed,"
            " so they were not trimmed. /undo takes the turn back; hard_cascade would trim it."
        )
    try:
        return next_call(request)
    except Exception as error:
        if not (reason := _reason_to_try_again(seat, getattr(error, "original", error))):
            raise
    # Outside the handler, or Hermes would find the error in the chain. It would then want its
    # stored transcript to shrink, and fail the turn when that does not happen.
    raise TryAgain(reason)


def _reason_to_try_again(seat: AgentSession, error: BaseException) -> str:
    from magic_hermes_governor.tokens import message_tokens

    def reason(conversation: Conversation) -> str:
        overflowed, window = internals.stated_overflow(error)
        if overflowed:
            made_room = conversation.observe_overflow(window)
            return "magic-hermes folded more history, and is trying again" * made_room
        held = conversation.latest.request.history.sent if conversation.latest else ()
        tokens = sum(map(message_tokens, held)) + conversation.context.budget.tools
        misread = internals.mistaken_for_overflow(error, len(held), tokens, seat.model.window)
        return f"the provider failed with {type(error).__name__}" * misread

    with failing_open("reading a provider's error"):
        return "" if internals.is_background_review() else seat.using(reason)
    return ""
