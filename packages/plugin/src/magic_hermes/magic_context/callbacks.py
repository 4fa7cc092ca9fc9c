"""What upstream asks of Hermes: agents, past conversations, and a way to tell the user."""

from __future__ import annotations

import contextvars
import re
from collections.abc import Iterable, Mapping
from dataclasses import asdict, replace
from typing import Any

import magic_hermes_bridge as bridge
from magic_hermes_governor.conversation import ConversationContext
from magic_hermes_governor.redaction import mask

from . import past_sessions
from .agents.requests import AgentRequests
from .agents.runner import AgentRunner
from .tools import with_content_masked

# Here the governor makes room, and upstream is told of more tokens than were really sent.
_TRUE_ONLY_IN_PI = re.compile(r"^Context full|the reported limit looks wrong")
_HISTORIAN_FAILED = re.compile(r"^## Magic Context\b.*\bcompart", re.DOTALL)


class UpstreamCallbacks(bridge.Host):
    """Called on the bridge's threads, at any time, without the conversation's lock."""

    def __init__(self, context: ConversationContext, runner: AgentRunner) -> None:
        self._context, self._runner = context, runner
        self._variables = contextvars.copy_context()
        self._requests = AgentRequests(self._runner)
        self._heard: set[str] = set()

    def follow_turn(self) -> None:
        """Hermes picks the profile and its credentials by context variables."""
        self._variables = contextvars.copy_context()

    def reset_backoff(self) -> None:
        """The user asked for work, so a model that failed lately is tried again."""
        self._requests = AgentRequests(self._runner)

    def run_child(self, request: bridge.ChildRequest) -> bridge.ChildResult:
        """Upstream makes memories of what its agents write, so credentials are masked in that."""

        def call_tool(name: str, arguments: Mapping[str, Any]) -> bridge.ToolResult:
            return request.call_tool(name, with_content_masked(arguments))

        masking = replace(request, call_tool=call_tool)
        result = self._variables.copy().run(self._requests.run, masking, self._context.model)
        spent = {"role": request.role, "error": result.error, **asdict(result.usage)}
        self._context.log("background", spent)
        return replace(result, text=mask(result.text))

    def notify(self, notice: bridge.Notice) -> None:
        if _TRUE_ONLY_IN_PI.search(notice.text):
            return
        # A repeated warning differs only in its counts, or in the historian's latest error.
        gist = (
            "historian"
            if _HISTORIAN_FAILED.search(notice.text)
            else re.sub(r"\d+", "", notice.text)
        )
        if notice.level == "success" or gist not in self._heard:
            self._heard.add(gist)
            self._context.notify(notice.text)

    def list_sessions(self) -> Iterable[bridge.SessionInfo]:
        return past_sessions.list_sessions(self._context)

    def load_session(self, session_id: str) -> Iterable[bridge.Entry]:
        return past_sessions.load_session(self._context, session_id)
