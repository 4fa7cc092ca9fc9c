"""The hooks that mark a turn's start and end, and that clean a reply before it is stored."""

from __future__ import annotations

import logging
from typing import Any

from agent.context_engine import ContextEngine

from ..boundary import failing_open, logger
from ..tags import strip_tags
from . import quirks, seats


def register(ctx: Any) -> None:
    ctx.register_hook("pre_llm_call", on_turn_start)
    ctx.register_hook("post_api_request", on_reply)
    ctx.register_hook("subagent_start", on_delegation)
    logger.addFilter(_mask_credentials)
    if not hasattr(ContextEngine, "on_turn_complete"):
        ctx.register_hook("post_llm_call", on_turn_end)


def on_turn_start(
    session_id: str = "",
    model: str = "",
    conversation_history: Any = (),
    sender_id: str = "",
    **_: Any,
) -> None:
    with failing_open("opening a turn"):
        if (seat := seats.for_session(session_id, model)) and not quirks.is_background_review():
            seat.open_turn(conversation_history, sender_id)


def on_turn_end(
    session_id: str = "", model: str = "", conversation_history: Any = (), **_: Any
) -> None:
    with failing_open("recording a turn"):
        if (seat := seats.for_session(session_id, model)) and not quirks.is_background_review():
            seat.close_turn(conversation_history)


def on_delegation(parent_session_id: str = "", child_session_id: str = "", **_: Any) -> None:
    with failing_open("following a delegated task"):
        parent, child = seats.for_session(parent_session_id), seats.for_session(child_session_id)
        if parent and child and child is not parent:
            child.work_for(parent)


def on_reply(session_id: str = "", assistant_message: Any = None, **_: Any) -> None:
    """This is the very object that Hermes goes on to show and store."""
    text = getattr(assistant_message, "content", None)
    if isinstance(text, str) and "§" in text and seats.for_session(session_id):
        with failing_open("stripping tags"):
            assistant_message.content = strip_tags(text)
            for item in getattr(assistant_message, "codex_message_items", None) or ():
                for part in item["content"]:
                    part["text"] = strip_tags(part["text"])


def _mask_credentials(record: logging.LogRecord) -> bool:
    from magic_hermes_governor.redaction import mask

    record.msg, record.args = mask(record.getMessage()), ()
    return True
