"""One conversation under Magic Context. When the sidecar fails, its last render is extended."""

from __future__ import annotations

import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import magic_hermes_bridge as bridge
from magic_hermes_governor.conversation.backend import Backend, Binding, CommandOutput, Request
from magic_hermes_governor.fitting.governor import Draft, Fitted
from magic_hermes_governor.journal.facts import Fact
from magic_hermes_governor.model import Usage
from magic_hermes_governor.redaction import mask

from ..hermes import internals
from . import tools
from .archived_memories import Withdrawals
from .callbacks import HermesHost
from .dream import BackgroundDream
from .entries import Branch
from .explain import explain
from .memory_sync import CarryOver
from .project import StoreLook, project_identity
from .receipts import Receipts
from .rendered import View
from .session import Link, upstream_session_id

RENDER_SECONDS = 40  # with the window nearly full, upstream waits up to 30 s for its historian
SLOW_FAILURE_SECONDS = 4
REST_SECONDS = 60
_NEARLY_FULL = 0.95
_FEWEST_KEPT = 4
_NOTIFY_SECONDS = 10
_EMERGENCY_SECONDS = 120


class MagicContextBackend(Backend):
    def __init__(self, runtime: bridge.Runtime, binding: Binding) -> None:
        self._binding = binding
        self._host = HermesHost(binding)
        self._link = Link(runtime, binding, self._host)
        self._branch = Branch(binding.transcript, lambda: binding.model)
        self._view = View()
        self._receipts = Receipts(binding)
        self._dream = BackgroundDream(runtime, binding, self._host)
        self._resting_until = 0.0
        self._store = StoreLook(bridge.store_path(runtime.copy))
        self._carry_over = CarryOver(binding, self._call_upstream, self._store)
        self._withdrawals = Withdrawals(binding, self._store)

    def observe_turn_start(self) -> None:
        if self._binding.note_scope():
            self._view = View()  # or a sidecar fault now would show the old scope's memories again
            self._withdrawals.after_scope_change()
        self._withdrawals.look_for_archived()

    def render(self, request: Request) -> Draft:
        request = replace(request, system=self._withdrawals.added_to(request.system))
        branch, history = self._branch.current(), request.history
        if branch and not request.is_replay and time.monotonic() >= self._resting_until:
            self._refresh(request)
        if not self._view.is_usable(self._branch.ordinals):
            items = history.items(after=self._binding.governor.needs_after)
            return Draft(request.system, items, numbered=False)
        system = self._view.system(request.system) if request.has_tools else request.system
        items = self._view.items(history, self._branch.ordinals)
        return Draft(system, items, managed=True, numbered=False)

    def observe_response(self, sent: Fitted, usage: Usage) -> None:
        # Told only the size of what the governor let through, upstream would see no backlog.
        untrimmed = (usage.prompt or sent.tokens) + sent.trimmed_tokens
        self._branch.expect_reply(replace(usage, prompt=untrimmed))
        self._receipts.account_for(sent, self._withdrawals.take_cause())

    def observe_overflow(self, window: int | None) -> None:
        said = f"the maximum context length is {window} tokens" if window else "too long"
        with suppress(bridge.BridgeError):  # the governor folds in any case
            branch = self._branch.current()
            self._link.call(lambda s: s.report_overflow(branch, said, timeout=_NOTIFY_SECONDS))
            if through := self._summarise(_EMERGENCY_SECONDS):
                self._binding.notify(
                    f"the window overflowed; messages 1-{through} are now summarised"
                )

    def observe_turn_end(self) -> None:
        self._carry_over.retire_archived()
        if self._link.session and time.monotonic() >= self._resting_until:
            with suppress(bridge.BridgeError):  # the next render catches up, or reports it
                self._link.session.end_turn(self._branch.current(), timeout=_NOTIFY_SECONDS)
                if not internals.is_one_shot():
                    self._link.session.run_due_work(self._branch.current(), timeout=_NOTIFY_SECONDS)

    def call_tool(self, name: str, arguments: Mapping[str, Any]) -> str:
        if name == "ctx_expand" and (cited := self._cited_memory(arguments.get("ref"))):
            return cited
        return tools.call_tool(self._binding, self._call_upstream, name, arguments)

    def run_command(self, name: str, arguments: str) -> CommandOutput:
        self._host.wake()
        if name == "ctx-dream":
            return CommandOutput(self._dream.start(arguments))
        try:
            result = self._link.call(
                lambda s: s.run_command(self._branch.current(), name, arguments)
            )
        except bridge.BridgeError as error:
            return CommandOutput(f"Magic Context could not run /{name}. {error}")
        return CommandOutput(result.text, result.prompts)

    def compact(self) -> None:
        try:
            if self._summarise():
                return
        except bridge.BridgeError as error:
            self._binding.notify(f"Magic Context could not summarise. {error}")
        if not self._view.is_usable(self._branch.ordinals):
            self._binding.governor.request_fold("compress")

    def open_notes(self) -> list[Fact]:
        session = upstream_session_id(self._binding.transcript)
        return self._store.open_notes(session) if session else []

    def explain(self) -> list[str]:
        return explain(self._binding.transcript, self._view, self._store)

    def settle(self, seconds: float) -> None:
        if self._link.session and time.monotonic() >= self._resting_until:
            self._link.session.wait_idle(seconds)

    def close(self) -> None:
        self._link.close()

    def _cited_memory(self, ref: object) -> str:
        """The shell cites upstream's memories by ref too."""
        is_memory = isinstance(ref, str) and ref.startswith("memory")
        memories = self._store.memories(project_identity(self._binding.scope)) if is_memory else []
        return next((mask(memory.content) for memory in memories if memory.ref == ref), "")

    def _call_upstream(self, name: str, arguments: Mapping[str, Any]) -> bridge.ToolResult:
        return self._link.call(lambda s: s.call_tool(self._branch.current(), name, arguments))

    def _refresh(self, request: Request) -> None:
        transcript = self._binding.transcript
        self._host.follow_turn()
        started = time.monotonic()
        try:
            if transcript.entries[-1].role == "user":
                self._carry_over.advance()
            render = self._render(request.system)
        except bridge.BridgeError as error:
            if time.monotonic() - started > SLOW_FAILURE_SECONDS:  # as on a locked store
                self._resting_until = time.monotonic() + REST_SECONDS
            self._binding.log("error", {"error": mask(str(error))})
            self._binding.notify(f"{error} The conversation goes on, kept inside the window.")
            return
        self._view.update(render, request.system, request.history)
        transcript.set_state("injected memories", self._view.memories())

    def _render(self, system: str) -> bridge.Render:
        branch, expected = self._branch.current(), self._branch.expected_tokens()

        def render(tokens: int | None = None) -> bridge.Render:
            return self._link.call(
                lambda s: s.render(branch, system, tokens=tokens, timeout=RENDER_SECONDS)
            )

        if expected > _NEARLY_FULL * (self._binding.model.window - self._binding.budget.reply):
            # From usage alone upstream learns this a request late, after the governor has folded.
            # One pass only, since each may now wait for the historian.
            return render(expected)
        # Upstream removes the messages under a summary one pass after it first shows it. Sending
        # both passes would cost the provider's cache twice.
        first = render()
        return render() if self._view.has_new_summary(first) else first

    def _summarise(self, seconds: float = 3600) -> int:
        """Run the historian now. Returns the last ordinal under a summary if it got further."""
        self._host.wake()
        branch = self._branch.current()
        done = self._link.call(lambda s: s.compact(branch, timeout=seconds))
        if not done.progressed:  # upstream keeps 20 messages, however large they are
            done = self._link.call(lambda s: s.compact(branch, keep=_FEWEST_KEPT, timeout=seconds))
        self._branch.forget_usage()
        for notice in done.notices:
            if notice.level in ("warning", "error"):
                self._host.notify(notice)
        return self._branch.ordinals.get(done.summarised_through or "", 0) * done.progressed
