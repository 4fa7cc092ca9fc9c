"""What upstream asks of Hermes: agents, past conversations, and a way to tell the user."""

from __future__ import annotations

import contextvars
import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import asdict, astuple, replace
from functools import partial
from typing import Any

import magic_hermes_bridge as bridge
from magic_hermes_governor.conversation import ConversationContext
from magic_hermes_governor.errors import ToolError
from magic_hermes_governor.journal import attended_conversations, spoken_refs
from magic_hermes_governor.secrets import mask, redact
from magic_hermes_governor.transcript import Transcript

from .agents import requests
from .agents.backoff import Attempt, Backoff, rejection_in
from .agents.runner import AgentRunner
from .entries import UpstreamEntries
from .identity import upstream_project
from .pi_messages import Json
from .screening import AgentGuard
from .session import stored_session_id

# Here the governor makes room, and upstream is told of more tokens than were really sent.
_TRUE_ONLY_IN_PI = re.compile(r"^Context full|the reported limit looks wrong")
# It does not say what failed. We do, and upstream's next notice on the matter does too.
_VAGUE = re.compile(r"transient issue comparting")
_HISTORIAN_KEEPS_FAILING = re.compile(r"^## Magic Context\b.*\bcompart", re.DOTALL)
_HANG_SECONDS = 120


class UpstreamCallbacks(bridge.Host):
    """Answers upstream on the bridge's threads, at any time, without the conversation's lock."""

    def __init__(
        self, context: ConversationContext, runner: AgentRunner, *, afresh: bool = False
    ) -> None:
        """Restore the back-off from the journal's recorded failures, unless `afresh`."""
        self._context, self._runner = context, runner
        self._variables = contextvars.copy_context()
        self._heard: set[str] = set()
        self._rejection = ""
        self.is_historian_failing = False
        self._backoff = Backoff()
        for event in () if afresh else context.transcript.events("background"):
            if attempt := event.body.get("attempt"):
                spent = sum(event.body[count] for count in asdict(bridge.PiUsage()))
                self._backoff.record(Attempt(*attempt), spent, event.body["error"], event.created)

    def follow_turn(self) -> None:
        """Capture the turn's context variables, by which Hermes picks a profile and its keys."""
        self._variables = contextvars.copy_context()

    def reset_backoff(self) -> None:
        """Allow a model that failed lately to be tried again, because the user asked."""
        self._backoff, self.is_historian_failing = Backoff(), False

    def run_child(self, request: bridge.ChildRequest) -> bridge.ChildResult:
        if not requests.is_single_call(request):
            result = self._run(request)
            self._log(request, result, None)
            return result
        attempt = Attempt.of(request, request.model or self._context.model.qualified_name)
        if failure := self._backoff.refusal(attempt):
            return self._refused(request, failure)
        self._rejection = rejection_in(request.prompt)
        started, result = time.time(), self._run(request)
        # An exit or the user's word cancels a call too, which is not the model's fault.
        if request.cancelled.is_set() and time.time() - started <= _HANG_SECONDS:
            self._log(request, replace(result, error=None), None)
        else:
            self._log(request, result, attempt)
            self._backoff.record(attempt, sum(astuple(result.usage)), result.error, time.time())
            if result.error:
                return self._refused(request, self._backoff.refusal(attempt))
        return replace(result, error=result.error and requests.failed(request, result.error))

    def notify(self, notice: bridge.Notice) -> None:
        if _TRUE_ONLY_IN_PI.search(notice.text) or _VAGUE.search(notice.text):
            return
        # A repeated warning differs only in its counts, or in the historian's latest error.
        is_escalation = _HISTORIAN_KEEPS_FAILING.search(notice.text)
        gist = "escalation" if is_escalation else re.sub(r"\d+", "", notice.text)
        if notice.level == "success" or self._is_news(gist):
            self._context.notify(notice.text)

    def list_sessions(self) -> Iterable[bridge.SessionInfo]:
        return list_sessions(self._context)

    def load_session(self, session_id: str) -> Iterable[bridge.Entry]:
        return load_session(self._context, session_id)

    def _run(self, request: bridge.ChildRequest) -> bridge.ChildResult:
        """Run an agent and screen what it writes, since upstream makes memories of that."""
        guard = AgentGuard(self._context)

        def call_tool(name: str, arguments: Mapping[str, Any]) -> bridge.ToolResult:
            try:
                guard.check_call(name, arguments)
            except ToolError as refusal:
                return bridge.ToolResult(str(refusal), is_error=True)
            return request.call_tool(name, self._context.eraser.value(arguments))

        guarded = replace(request, call_tool=call_tool)
        result = self._variables.copy().run(
            requests.run, self._runner, guarded, self._context.model
        )
        text = guard.screened(self._context.eraser.text(result.text))
        return replace(result, text=redact(text))

    def _log(
        self, request: bridge.ChildRequest, result: bridge.ChildResult, attempt: Attempt | None
    ) -> None:
        run = {"role": request.role, "error": result.error, "attempt": attempt}
        self._context.log("background", {**run, **asdict(result.usage)})

    def _refused(self, request: bridge.ChildRequest, failure: str) -> bridge.ChildResult:
        if request.role == "historian":
            self.is_historian_failing = True
            if self._rejection:
                failure = f"{failure}. Magic Context said: {mask(self._rejection).rstrip('.')}"
            if self._is_news(failure):
                self._context.log("error", {"error": f"historian: {failure}"})
            if self._is_news("failure"):
                self._context.notify(
                    f"the historian is failing: {failure}. Nothing is lost; /compress tries at once"
                )
        return bridge.ChildResult(error=requests.failed(request, failure))

    def _is_news(self, gist: str) -> bool:
        is_news = gist not in self._heard
        self._heard.add(gist)
        return is_news


def list_sessions(context: ConversationContext) -> list[bridge.SessionInfo]:
    project = upstream_project(context.viewer.learning)
    return [
        bridge.SessionInfo(session, project, int(updated * 1000))
        for session, (_, updated) in _conversations(context).items()
    ]


def load_session(context: ConversationContext, session: str) -> Iterator[bridge.Entry]:
    """Yield a past conversation with only its spoken text, and every message in its place."""
    if not (found := _conversations(context).get(session)):
        return
    journal, conversation = context.transcript.journal, found[0]
    # A line that a branch shares would be read twice, and pass for the user's repeating it.
    shown = spoken_refs(journal, conversation, context.viewer.scope.key)
    masked = partial(context.messages.shown, conversation=conversation)
    for entry in UpstreamEntries(Transcript(journal, conversation)).current():
        yield entry._replace(message=partial(_spoken, entry, masked if entry.id in shown else None))


def _conversations(context: ConversationContext) -> dict[str, tuple[str, float]]:
    journal = context.transcript.journal
    return {
        stored_session_id(journal, each.id) or each.id: (each.id, each.updated)
        for each in attended_conversations(
            journal, context.transcript.owner, context.viewer.scope.key
        )
    }


def _spoken(entry: bridge.Entry, masked: Callable[[str], str] | None) -> Json:
    message = entry.message() if callable(entry.message) else entry.message
    texts = [part["text"] for part in message["content"] if part["type"] == "text"]
    parts = [{"type": "text", "text": masked(text)} for text in texts] if masked else []
    return {**message, "content": parts}
