"""The Magic Context backend: one for each conversation, and the factory that opens them."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import magic_hermes_bridge as bridge
from magic_hermes_governor.conversation import (
    Backend,
    CommandOutput,
    ConversationContext,
    EmbeddedFactory,
    RenderInput,
)
from magic_hermes_governor.fail_open import logged
from magic_hermes_governor.fitting import Draft, Fitted
from magic_hermes_governor.memory import MemoryStore
from magic_hermes_governor.model import Usage
from magic_hermes_governor.providers import portable_schema
from magic_hermes_governor.tools import fullness
from magic_hermes_governor.viewer import Viewer

from . import tools
from .agents.runner import AgentRunner
from .callbacks import UpstreamCallbacks
from .compaction import Compactor
from .conversation_memory import ConversationMemory
from .dream import BackgroundDream
from .explain import explain, historian_status
from .memories import store_of
from .renderer import Receipts, UpstreamRenderer
from .session import BACKOFF_SECONDS, SLOW_FAILURE_SECONDS, UpstreamSession

_NOTIFY_SECONDS = 10
_COMMAND_SECONDS = 180
T = TypeVar("T")
_LOAD_SECONDS = 30


class MagicContextBackend(Backend):
    def __init__(
        self, runtime: bridge.Runtime, runner: AgentRunner, context: ConversationContext
    ) -> None:
        self._runner, self._context, self._store = runner, context, store_of(runtime)
        self._callbacks = UpstreamCallbacks(context, runner)
        self._upstream = UpstreamSession(runtime, context, self._callbacks, runner)
        self._memory = ConversationMemory(runtime, context, self._upstream.call_tool)
        self._renderer = UpstreamRenderer(context, self._upstream, self._memory)
        self._compactor = Compactor(context, self._upstream, self._callbacks)
        self._receipts = Receipts(context)
        self._dream = BackgroundDream(runtime, context, runner)

    def open_memories(self) -> MemoryStore:
        return self._memory.open_store()

    def observe_turn_start(self) -> None:
        if scope_changed := self._context.note_scope():
            self._renderer.forget()  # or a sidecar fault now would show the old scope's memories
        self._memory.open_turn(scope_changed=scope_changed)

    def render(self, request: RenderInput) -> Draft:
        if not request.is_replay:
            self._callbacks.follow_turn()
        return self._memory.added_to(self._renderer.draft(self._memory.marked(request)), request)

    def observe_response(self, sent: Fitted, usage: Usage) -> None:
        self._upstream.entries.expect_reply(sent, usage, self._context.budget)
        causes = (self._memory.take_cause(), self._renderer.take_cause())
        self._receipts.account_for(sent, next(filter(None, causes), ""))

    def observe_overflow(self, window: int | None) -> None:
        if not self._upstream.is_responsive:
            return  # the governor folds in any case
        said = f"the maximum context length is {window} tokens" if window else "too long"
        with logged("reporting an overflow", bridge.BridgeError):
            self._upstream.call(lambda s, b: s.report_overflow(b, said, timeout=_NOTIFY_SECONDS))
            if through := self._compactor.summarise().through:
                self._context.notify(
                    f"the window overflowed; messages 1-{through} are now summarised"
                )

    def observe_turn_end(self) -> None:
        self._memory.close_turn()
        if (session := self._upstream.session) and self._upstream.is_responsive:
            branch = self._upstream.entries.current()
            with logged("ending the turn", bridge.BridgeError):
                session.end_turn(branch, timeout=_NOTIFY_SECONDS)
                if self._runner.may_work_in_background():
                    session.run_due_work(branch, timeout=_NOTIFY_SECONDS)

    def call_tool(self, name: str, arguments: Mapping[str, Any]) -> str:
        if name == "ctx_reduce" and not str(arguments.get("drop") or "").strip():
            return fullness(self._context.transcript)
        context = self._context.for_tools(self.open_memories())
        return tools.call_tool(context, self._upstream.call_tool, name, arguments)

    def run_command(self, name: str, arguments: str) -> CommandOutput:
        word = arguments.strip().lower()
        if name == "ctx-status" and word != "all":
            return CommandOutput(historian_status(self._context.transcript, self._store))
        if name == "ctx-dream":
            return CommandOutput(self._dream.stop() if word == "stop" else self._dream.start(word))
        try:
            if name == "ctx-wrapup":
                return CommandOutput(self._compactor.wrap_up(word))
            if name not in ("ctx-status", "ctx-flush"):
                self._callbacks.reset_backoff()
            result = self._upstream.call(
                lambda s, branch: s.run_command(branch, name, arguments, timeout=_COMMAND_SECONDS)
            )
        except bridge.BridgeError as error:
            return CommandOutput(f"Magic Context could not run /{name}. {error}")
        return CommandOutput(result.text, result.prompts)

    def compact(self) -> None:
        if not self._compactor.compress():
            self._renderer.leave_to_governor()
            self._context.governor.request_fold("compress")

    def explain(self) -> list[str]:
        upstreams = explain(self._context.transcript, self._renderer.rendered, self._store)
        return [*upstreams, *self._memory.explain()]

    def wait_for_background(self, seconds: float) -> None:
        if self._upstream.session and self._upstream.is_responsive:
            self._upstream.session.wait_idle(seconds)

    def close(self) -> None:
        self._upstream.close()


class MagicContextFactory:
    name = "magic-context"

    def __init__(self, runtime: bridge.Runtime, runner: AgentRunner) -> None:
        """Load the copy, and raise `bridge.Unavailable` if it fails to or is switched off."""
        self._runtime, self._runner = runtime, runner
        self._backoff_until = 0.0
        with logged(
            "loading Magic Context", bridge.SidecarError, bridge.StoreRefused, bridge.UpstreamError
        ):
            self._ask(bridge.list_commands)

    def tool_schemas(self, viewer: Viewer) -> list[dict[str, Any]]:
        with logged("listing Magic Context's tools", bridge.BridgeError):
            if schemas := self._ask(bridge.tool_schemas, viewer.learning.directory):
                return tools.extended(map(_as_offered, schemas))
        # The arguments are the same, and an agent cannot be given tools later.
        return EmbeddedFactory().tool_schemas(viewer)

    def commands(self) -> dict[str, str]:
        with logged("listing Magic Context's commands", bridge.BridgeError):
            offered = self._ask(bridge.list_commands)
            return {c.name: c.description for c in offered if c.name.startswith("ctx-")}
        return {}

    def open(self, context: ConversationContext) -> Backend:
        return MagicContextBackend(self._runtime, self._runner, context)

    def _ask(self, listing: Callable[..., tuple[T, ...]], *project: Path) -> tuple[T, ...]:
        """Ask the bridge for a listing. After a slow failure, return nothing for a while."""
        if (started := time.monotonic()) < self._backoff_until:
            return ()
        try:
            return listing(self._runtime, *project, timeout=_LOAD_SECONDS)
        except bridge.BridgeError:
            if time.monotonic() - started > SLOW_FAILURE_SECONDS:
                self._backoff_until = time.monotonic() + BACKOFF_SECONDS
            raise


def _as_offered(schema: bridge.ToolSchema) -> bridge.ToolSchema:
    description = schema.description
    if schema.name == "ctx_reduce":
        description += " An empty drop says how full your context is."
    return replace(schema, description=description, parameters=portable_schema(schema.parameters))
