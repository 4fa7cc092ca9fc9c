"""Implement Hermes' context engine. Hermes copies it for every agent, so it only delegates."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from agent.context_engine import ContextEngine

from magic_hermes_governor.errors import describe
from magic_hermes_governor.fail_open import failing_open
from magic_hermes_governor.model import ChatModel, Usage

from . import internals, sessions, slash

if TYPE_CHECKING:
    from .session import AgentSession

Messages = list[dict[str, Any]]


class MagicContextEngine(ContextEngine):  # type: ignore[misc]
    last_real_prompt_tokens = 0
    emit_automatic_compaction_status = False
    _shortened: Sequence[dict[str, Any]] = ()

    @property
    def name(self) -> str:
        return "magic-context"

    @cached_property
    def _session(self) -> AgentSession:
        from .session import AgentSession  # here, so that Hermes starts without the governor

        return AgentSession()

    def __deepcopy__(self, memo: dict[int, Any]) -> ContextEngine:
        return sessions.child_being_built.get() or type(self)()

    def update_model(
        self,
        model: str,
        context_length: int,
        base_url: str = "",
        api_key: Any = "",
        provider: str = "",
        api_mode: str = "",
        **_: Any,
    ) -> None:
        self.context_length = context_length
        self.threshold_tokens = int(context_length * self.threshold_percent)
        with failing_open("switching model"):
            self._session.model = ChatModel(
                model, context_length, provider, api_mode, base_url, api_key
            )

    def bind_session_state(self, session_db: Any = None, session_id: str = "", **_: Any) -> None:
        """Follow the agent to a session. Only this call tells of `/branch` and `/resume`."""
        with failing_open("binding a session"):
            self._session.bind(session_id, session_db, internals.calling_agent(self))
            sessions.remember(self._session)

    def on_session_start(self, session_id: str, **details: Any) -> None:
        with failing_open("starting a session"):
            session = self._session
            session.platform = details.get("platform") or session.platform
            session.gateway_key = details.get("conversation_id") or session.gateway_key
            old_session = details.get("old_session_id")
            if details.get("boundary_reason") == "compression":
                from .compression import mark_stored

                if old_session == session_id:
                    mark_stored(self._shortened)
                else:
                    session.rotate(old_session or session.id, session_id)
                self._shortened = ()
            session.bind(session_id, None, None)
            sessions.remember(session)

    def on_session_end(self, session_id: str, messages: Messages | None = None, **_: Any) -> None:
        """Record an interrupted turn. Despite the method's name, the session may go on."""
        with failing_open("recording a session"):
            if messages and session_id == self._session.id and sessions.writable(self._session):
                self._session.record_interrupted_turn(messages)

    def select_context(
        self, request_messages: Messages, *, conversation_messages: Messages | None = None, **_: Any
    ) -> Messages | None:
        with failing_open("selecting context"):
            internals.stop_server_side_compaction(self._session.agent)  # a reload turns it on again
            self._session.requests.forget_selection()
            if conversation_messages and (session := sessions.writable(self._session)):
                sessions.remember(session)
                return session.requests.select(request_messages, conversation_messages)
        return None

    def update_from_response(self, usage: Mapping[str, Any], **_: Any) -> None:
        with failing_open("reading usage"):
            used = Usage.from_hermes(usage)
            self.last_prompt_tokens = self.last_real_prompt_tokens = used.prompt
            self.last_completion_tokens = used.output
            self.last_total_tokens = used.prompt + used.output
            if session := sessions.writable(self._session):
                session.conversation.observe_response(used)

    def on_turn_complete(self, messages: Messages, usage: Any = None, **_: Any) -> None:
        with failing_open("recording a turn"):
            if session := sessions.writable(self._session):
                session.close_turn(messages)

    def should_compress(self, prompt_tokens: int | None = None, **_: Any) -> bool:
        """Ignore token pressure, which Hermes judges from a transcript that we do not send."""
        with failing_open("weighing compression"):
            if session := sessions.writable(self._session):
                return session.should_compress()
        return False

    def should_defer_preflight_to_real_usage(self, rough_tokens: int = 0, **_: Any) -> bool:
        """Note that this agent is the one speaking, as Hermes asks this before each request."""
        with failing_open("noting the agent"):
            sessions.remember(self._session)
        return not self.should_compress()

    def compress(
        self,
        messages: Messages,
        current_tokens: int | None = None,
        focus_topic: str | None = None,
        force: bool = False,
        **_: Any,
    ) -> Messages:
        """Return a tail of the same messages, behind a summary for a Hermes without us."""
        with failing_open("compressing"):
            if session := sessions.writable(self._session):
                kept = session.compress(messages, force=force)
                self._shortened = () if kept is messages else kept
                return kept
        return messages

    def get_tool_schemas(self, **_: Any) -> list[dict[str, Any]]:
        with failing_open("listing tools"):
            backends = self._session.profile.conversations.backends
            slash.offer(backends.commands())
            return backends.tool_schemas(self._session.viewer())
        return []

    def handle_tool_call(self, name: str, args: Any, **details: Any) -> str:
        try:
            history = details.get("messages") if sessions.writable(self._session) else None
            return self._session.call_tool(name, args, history)
        except Exception as error:  # noqa: BLE001  (explicit work fails visibly)
            return json.dumps({"error": f"{name}: {describe(error)}"}, ensure_ascii=False)

    def get_status(self) -> dict[str, Any]:
        return {
            **super().get_status(),
            "backend": self._session.profile.conversations.backends.name,
        }
