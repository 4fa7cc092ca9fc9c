"""One conversation under Magic Context. When the sidecar fails, its last render is extended."""

from __future__ import annotations

import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import magic_hermes_bridge as bridge
from magic_hermes_governor.conversation import (
    Backend,
    CommandOutput,
    ConversationContext,
    RenderInput,
)
from magic_hermes_governor.fitting import Draft, Fitted
from magic_hermes_governor.journal import Fact
from magic_hermes_governor.model import Usage
from magic_hermes_governor.redaction import mask

from . import tools
from .agents.runner import AgentRunner
from .callbacks import UpstreamCallbacks
from .conversation_memory import ConversationMemory
from .dream import BackgroundDream
from .entries import UpstreamEntries
from .explain import explain
from .memories import as_fact, store_of
from .receipts import Receipts
from .rendered import INJECTED_MEMORIES, RenderedHistory
from .session import UpstreamSession, upstream_session_id

RENDER_SECONDS = 40  # with the window nearly full, upstream waits up to 30 s for its historian
SLOW_FAILURE_SECONDS = 4
BACKOFF_SECONDS = 60
_NEARLY_FULL = 0.95
_FEWEST_KEPT = 4
_NOTIFY_SECONDS = 10
_EMERGENCY_SECONDS = 120


class MagicContextBackend(Backend):
    def __init__(
        self, runtime: bridge.Runtime, runner: AgentRunner, context: ConversationContext
    ) -> None:
        self._runtime, self._runner, self._context = runtime, runner, context
        self._callbacks = UpstreamCallbacks(context, runner)
        self._upstream = UpstreamSession(runtime, context, self._callbacks, runner)
        self._entries = UpstreamEntries(context.transcript, lambda: context.model)
        self._rendered = RenderedHistory()
        self._receipts = Receipts(context)
        self._dream = BackgroundDream(runtime, context, self._callbacks)
        self._backoff_until = 0.0
        self._store = store_of(runtime)
        self._memory = ConversationMemory(runtime, context, self._call_upstream)

    def observe_turn_start(self) -> None:
        if scope_changed := self._context.note_scope():
            # Or a sidecar fault now would show the old scope's memories again.
            self._rendered = RenderedHistory()
        self._memory.open_turn(scope_changed=scope_changed)

    def render(self, request: RenderInput) -> Draft:
        return self._memory.added_to(self._draft(self._memory.marked(request)), request)

    def _draft(self, request: RenderInput) -> Draft:
        branch, history = self._entries.current(), request.history
        if branch and not request.is_replay and time.monotonic() >= self._backoff_until:
            self._refresh(request)
        if not self._rendered.is_usable(self._entries.ordinals):
            items = history.items(after=self._context.governor.needs_after)
            return Draft(request.system, items, numbered=False)
        system = self._rendered.system(request.system) if request.has_tools else request.system
        items = self._rendered.items(history, self._entries.ordinals)
        return Draft(system, items, managed=True, numbered=False)

    def observe_response(self, sent: Fitted, usage: Usage) -> None:
        # Told only the size of what the governor let through, upstream would see no backlog.
        untrimmed = (usage.prompt or sent.tokens) + sent.trimmed_tokens
        self._entries.expect_reply(replace(usage, prompt=untrimmed))
        self._receipts.account_for(sent, self._memory.take_cause())

    def observe_overflow(self, window: int | None) -> None:
        said = f"the maximum context length is {window} tokens" if window else "too long"
        with suppress(bridge.BridgeError):  # the governor folds in any case
            branch = self._entries.current()
            self._upstream.call(lambda s: s.report_overflow(branch, said, timeout=_NOTIFY_SECONDS))
            if through := self._summarise(_EMERGENCY_SECONDS):
                self._context.notify(
                    f"the window overflowed; messages 1-{through} are now summarised"
                )

    def observe_turn_end(self) -> None:
        self._memory.close_turn()
        if self._upstream.session and time.monotonic() >= self._backoff_until:
            with suppress(bridge.BridgeError):  # the next render catches up, or reports it
                self._upstream.session.end_turn(self._entries.current(), timeout=_NOTIFY_SECONDS)
                if self._runner.may_work_in_background():
                    self._upstream.session.run_due_work(
                        self._entries.current(), timeout=_NOTIFY_SECONDS
                    )

    def call_tool(self, name: str, arguments: Mapping[str, Any]) -> str:
        return tools.call_tool(self._context.tools, self._call_upstream, name, arguments)

    def run_command(self, name: str, arguments: str) -> CommandOutput:
        self._callbacks.reset_backoff()
        if name == "ctx-dream":
            return CommandOutput(self._dream.start(arguments))
        try:
            result = self._upstream.call(
                lambda s: s.run_command(self._entries.current(), name, arguments)
            )
        except bridge.BridgeError as error:
            return CommandOutput(f"Magic Context could not run /{name}. {error}")
        return CommandOutput(result.text, result.prompts)

    def compact(self) -> None:
        try:
            if self._summarise():
                return
        except bridge.BridgeError as error:
            self._context.notify(f"Magic Context could not summarise. {error}")
        if not self._rendered.is_usable(self._entries.ordinals):
            self._context.governor.request_fold("compress")

    def open_notes(self) -> list[Fact]:
        session = upstream_session_id(self._context.transcript)
        return (
            [as_fact("note", note) for note in self._store.open_notes(session)] if session else []
        )

    def explain(self) -> list[str]:
        theirs = explain(self._context.transcript, self._rendered, self._store)
        return [*theirs, *self._memory.explain()]

    def wait_for_background(self, seconds: float) -> None:
        if self._upstream.session and time.monotonic() >= self._backoff_until:
            self._upstream.session.wait_idle(seconds)

    def close(self) -> None:
        self._upstream.close()

    def _call_upstream(self, name: str, arguments: Mapping[str, Any]) -> bridge.ToolResult:
        return self._upstream.call(lambda s: s.call_tool(self._entries.current(), name, arguments))

    def _refresh(self, request: RenderInput) -> None:
        transcript = self._context.transcript
        self._callbacks.follow_turn()
        started = time.monotonic()
        try:
            if transcript.entries[-1].role == "user":
                self._memory.carry_over()
            render = self._render(request.system)
        except bridge.BridgeError as error:
            if time.monotonic() - started > SLOW_FAILURE_SECONDS:  # as on a locked store
                self._backoff_until = time.monotonic() + BACKOFF_SECONDS
            self._context.log("error", {"error": mask(str(error))})
            self._context.notify(f"{error} The conversation goes on, kept inside the window.")
            return
        self._rendered.update(render, request.system, request.history)
        transcript.set_state(INJECTED_MEMORIES, self._rendered.memories())

    def _render(self, system: str) -> bridge.Render:
        branch, expected = self._entries.current(), self._entries.expected_tokens()

        def render(tokens: int | None = None) -> bridge.Render:
            return self._upstream.call(
                lambda s: s.render(branch, system, tokens=tokens, timeout=RENDER_SECONDS)
            )

        if expected > _NEARLY_FULL * (self._context.model.window - self._context.budget.reply):
            # From usage alone upstream learns this a request late, after the governor has folded.
            # One pass only, since each may now wait for the historian.
            return render(expected)
        # Upstream removes the messages under a summary one pass after it first shows it. Sending
        # both passes would cost the provider's cache twice.
        first = render()
        return render() if self._rendered.has_new_summary(first) else first

    def _summarise(self, seconds: float = 3600) -> int:
        """Run the historian now. Returns the last ordinal under a summary if it got further."""
        self._callbacks.reset_backoff()
        branch = self._entries.current()
        done = self._upstream.call(lambda s: s.compact(branch, timeout=seconds))
        if not done.progressed:  # upstream keeps 20 messages, however large they are
            done = self._upstream.call(
                lambda s: s.compact(branch, keep=_FEWEST_KEPT, timeout=seconds)
            )
        self._entries.forget_usage()
        for notice in done.notices:
            if notice.level in ("warning", "error"):
                self._callbacks.notify(notice)
        return self._entries.ordinals.get(done.summarised_through or "", 0) * done.progressed
