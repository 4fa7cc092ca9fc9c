"""Answer Hermes' hooks, which tell of turns, replies, tool results and a session's end."""

from __future__ import annotations

import logging
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from magic_hermes_governor.fail_open import failing_open, logger

from . import approval, endings, internals, sessions, tool_guards

if TYPE_CHECKING:
    from .session import AgentSession

_PREVIEW_CHARS = 1_500  # of anything up to this, the preview is the whole
_synced: WeakKeyDictionary[AgentSession, str] = WeakKeyDictionary()


def register(ctx: Any) -> None:
    ctx.register_hook("pre_llm_call", on_turn_start)
    ctx.register_hook("post_api_request", on_reply)
    ctx.register_hook("subagent_start", on_delegation)
    ctx.register_hook("pre_tool_call", tool_guards.guard_privacy)
    ctx.register_hook("pre_tool_call", approval.on_tool_call)
    ctx.register_hook("pre_tool_call", tool_guards.guard_marks)
    ctx.register_hook("post_tool_call", on_tool_result)
    endings.register(ctx)
    logger.addFilter(_mask_credentials)
    if not internals.engine_has("on_turn_complete"):
        ctx.register_hook("post_llm_call", on_turn_end)


def on_turn_start(
    session_id: str = "",
    model: str = "",
    conversation_history: Any = (),
    sender_id: str = "",
    user_message: Any = "",
    **_: Any,
) -> None:
    with failing_open("opening a turn"):
        if session := sessions.writable(sessions.find(session_id, model)):
            sessions.remember(session)
            session.prompt = str(user_message)
            with failing_open("syncing memories"):
                _sync_at_start(session)
            session.open_turn(conversation_history, sender_id)


def _sync_at_start(session: AgentSession) -> None:
    """Sync before the first turn of an agent's conversation, if an owner is there to be told."""
    from magic_hermes_governor.sync import shared_folders

    if _synced.get(session) == session.id or not session.speaker:
        return
    _synced[session] = session.id
    if shared_folders(session.profile.conversations.journal.current) and session.viewer().is_owner:
        from ..commands.sync import exchange
        from .chat_caller import ChatCaller

        caller = ChatCaller(session)
        failures = [result.error for result in exchange(caller) if result.error]
        for notice in [*caller.warnings, *failures]:
            caller.chat.notify(notice)


def on_turn_end(
    session_id: str = "", model: str = "", conversation_history: Any = (), **_: Any
) -> None:
    with failing_open("recording a turn"):
        if session := sessions.writable(sessions.find(session_id, model)):
            session.close_turn(conversation_history)


def on_delegation(parent_session_id: str = "", child_session_id: str = "", **_: Any) -> None:
    with failing_open("following a delegated task"):
        parent, child = sessions.find(parent_session_id), sessions.find(child_session_id)
        if parent and child and child is not parent:
            child.inherit_from(parent)


def on_reply(session_id: str = "", assistant_message: Any = None, **_: Any) -> None:
    """Mend the reply, which is the very object that Hermes goes on to show and store."""
    with failing_open("cleaning a reply"):
        if session := sessions.find(session_id):
            from .replies import mend  # it loads the engine

            mend(assistant_message, session.conversation.snapshot())
            if assistant_message.tool_calls and sessions.writable(session):
                session.conversation.observe_calls()


def _mask_credentials(record: logging.LogRecord) -> bool:
    from magic_hermes_governor.secrets import mask

    record.msg, record.args = mask(record.getMessage()), ()
    return True


def on_tool_result(
    session_id: str = "", tool_call_id: str = "", result: Any = None, **_: Any
) -> None:
    """Keep a tool's whole output, before Hermes moves a large one to a temporary file."""
    if isinstance(result, str) and len(result) > _PREVIEW_CHARS and tool_call_id:
        with failing_open("keeping a tool's output"):
            if session := sessions.writable(sessions.find(session_id)):
                session.conversation.observe_output(tool_call_id, result)
