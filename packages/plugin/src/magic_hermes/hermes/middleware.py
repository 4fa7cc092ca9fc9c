"""Rewrite and retry requests. Hermes calls these for every agent, whatever its engine."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from magic_hermes_governor.fail_open import failing_open

from . import sessions


class TryAgain(RuntimeError):
    """An error that Hermes does not recognise, so that it asks for the request again."""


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
    rewritten = None
    with failing_open("fitting a request"):
        if child := sessions.children.get(session_id):
            rewritten = child.fit(api_mode, request, model)
        elif session := sessions.find(session_id, model):
            rewritten = session.requests.rewrite(api_mode, request, task_id)
    return {"request": rewritten, "source": "magic-hermes"} if rewritten else None


def around_call(
    request: dict[str, Any],
    next_call: Callable[[dict[str, Any]], Any],
    session_id: str = "",
    model: str = "",
    api_mode: str = "",
    **_: Any,
) -> Any:
    child, session = sessions.children.get(session_id), sessions.find(session_id, model)
    if (path := child or (session.requests if session else None)) is None:
        return next_call(request)
    if session and (refusal := session.requests.refusal(api_mode)):
        return refusal
    reason = ""
    try:
        response = next_call(request)
    except Exception as error:
        with failing_open("reading a provider's error"):
            reason = path.reason_to_try_again(getattr(error, "original", error))
        if not reason:
            raise
    else:
        if session:
            with failing_open("noting an answer"):
                session.requests.observe_answer()
        return response
    # Outside the handler, or Hermes would find the error in the chain. It would then want its
    # stored transcript to shrink, and fail the turn when that does not happen.
    raise TryAgain(reason)
