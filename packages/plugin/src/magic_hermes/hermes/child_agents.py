"""Run one background job on a Hermes agent that has the job's tools and no others."""

from __future__ import annotations

import json
import secrets
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from agent.context_engine import ContextEngine
from hermes_constants import get_default_hermes_root, get_hermes_home, parse_reasoning_effort

from magic_hermes_governor.conversation import UnrecordedConversation
from magic_hermes_governor.model import ChatModel, Completion, Usage
from magic_hermes_governor.providers import FORMATS, Payload

from ..magic_context.agents.runner import ChildError, Job
from ..profile.settings import Settings
from . import completions, internals, replies, sessions
from .completions import Cancelled, route

_CANCEL_POLL_SECONDS = 0.1
_ROUTE = ("provider", "base_url", "api_key", "api_mode")


class ModelFailed(Exception):
    """The model gave no answer. The job may well succeed later."""


class HermesRunner:
    complete = staticmethod(completions.complete)
    can_resend = staticmethod(completions.can_resend)
    has_one_slot = staticmethod(completions.has_one_slot)
    historian_window = staticmethod(completions.historian_window)

    def __init__(self, settings: Settings) -> None:
        self.job_limits = (settings.child_steps, settings.child_tokens)

    def run_agent(self, job: Job, conversation: ChatModel, wanted: str | None) -> str:
        return _run(job, conversation, wanted)

    def send(
        self, conversation: ChatModel, request: Payload, cancelled: threading.Event
    ) -> Completion:
        """Borrow an agent's client, which has the route's headers and sign-in, for one request."""
        job = Job("", "", [], 1, 0, cancelled)
        with _child(job, conversation, None) as (agent, _):
            return internals.send_request(agent, request)

    def private_paths(self) -> list[Path]:
        return [get_default_hermes_root(), get_hermes_home()]

    def sees_images(self, model: ChatModel) -> bool:
        return internals.sees_images(model.provider, model.name)

    def may_work_in_background(self) -> bool:
        return not internals.is_one_shot()


def _run(job: Job, conversation: ChatModel, wanted: str | None) -> str:
    with _child(job, conversation, wanted) as (agent, engine):
        result = agent.run_conversation(job.prompt, task_id=agent.session_id)
        if result.get("completed"):
            engine.count_unreported_step()
    return _answer(job, result)


@contextmanager
def _child(
    job: Job, conversation: ChatModel, wanted: str | None
) -> Iterator[tuple[Any, ChildEngine]]:
    """Build an agent that has the job's tools alone, and that stops when the job is cancelled."""
    engine, session = ChildEngine(job), f"magic-hermes-child-{secrets.token_hex(6)}"
    with ExitStack() as stack:
        stack.callback(engine.close)
        stack.enter_context(internals.keeping_session_id(_is_building_child))
        agent = _build(engine, session, _runtime(conversation, wanted))
        stack.callback(agent.close)
        if agent.context_compressor is not engine:
            raise ChildError(
                "magic-hermes is not Hermes' context engine; see `magic-hermes doctor`"
            )
        internals.confine(agent, {tool.name for tool in job.tools}, job.system_prompt)
        engine.stop, sessions.children[session] = agent.interrupt, engine
        stack.callback(sessions.children.pop, session)
        with _interrupted_by(job.cancelled, agent):
            yield agent, engine


def _runtime(conversation: ChatModel, wanted: str | None) -> dict[str, Any]:
    from hermes_cli.runtime_provider import resolve_runtime_provider

    chosen = route(conversation, wanted)
    runtime = conversation.runtime | chosen
    if provider := chosen.get("provider"):
        resolved = resolve_runtime_provider(requested=provider, target_model=chosen["model"])
        runtime |= {name: resolved.get(name) for name in _ROUTE}
    # These two hand the turn to another program, which has a shell of its own.
    if runtime["api_mode"] == "codex_app_server":
        runtime["api_mode"] = "codex_responses"
    if str(runtime["base_url"]).startswith("acp") or runtime["api_mode"] not in FORMATS:
        raise ChildError(
            f"an agent on {runtime['provider']} cannot be confined; name another model for this"
            " task in magic-context.jsonc"
        )
    return runtime


def _build(engine: ChildEngine, session: str, runtime: dict[str, Any]) -> Any:
    from run_agent import AIAgent

    thinking = engine.job.thinking
    token = sessions.child_being_built.set(engine)
    try:
        return AIAgent(
            **runtime,
            session_id=session,
            platform="subagent",
            enabled_toolsets=["context_engine"],
            # A backstop. On reaching it Hermes sends one more request, which nobody fits.
            max_iterations=engine.job.max_steps + 1,
            reasoning_config=parse_reasoning_effort("none" if thinking == "off" else thinking),
            quiet_mode=True,
            skip_memory=True,
            skip_context_files=True,
        )
    finally:
        sessions.child_being_built.reset(token)


def _is_building_child() -> bool:
    return sessions.child_being_built.get() is not None


@contextmanager
def _interrupted_by(cancelled: threading.Event, agent: Any) -> Iterator[None]:
    done = threading.Event()

    def watch() -> None:
        while not done.wait(_CANCEL_POLL_SECONDS):
            if cancelled.is_set():
                agent.interrupt()  # again and again: Hermes clears the flag at several points

    watcher = threading.Thread(target=watch, name="magic-hermes child", daemon=True)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()
        agent.clear_interrupt()  # it is kept by thread id, which the next agent may get


def _answer(job: Job, result: dict[str, Any]) -> str:
    if job.cancelled.is_set():
        raise Cancelled("the task was cancelled")
    if job.overrun:
        raise ChildError(f"the task was stopped at its limit of {job.overrun}")
    if not result.get("completed"):
        # Hermes' own account may quote the request.
        raise ModelFailed("Hermes got no answer; its agent.log says why")
    return str(result.get("final_response") or "")


class ChildEngine(ContextEngine):  # type: ignore[misc]
    """The context engine of a child agent. Nothing that the child says is recorded."""

    last_real_prompt_tokens = 0

    def __init__(self, job: Job) -> None:
        self.job = job
        self.stop: Callable[[], object] = lambda: None
        self._conversation = UnrecordedConversation()
        self._unanswered = 0
        """The estimated tokens of the request whose usage has not been reported."""

    @property
    def name(self) -> str:
        return "magic-context"

    def get_tool_schemas(self, **_: Any) -> list[dict[str, Any]]:
        return [
            {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
            for tool in self.job.tools
        ]

    def handle_tool_call(self, name: str, args: Any, **_: Any) -> str:
        self.count_unreported_step()
        call = self.job.call(name, args if isinstance(args, Mapping) else {})
        if self.job.overrun:
            self.stop()
        return (
            json.dumps({"error": call.result}, ensure_ascii=False) if call.failed else call.result
        )

    def fit(self, api_mode: str, request: Payload, model: str) -> Payload:
        sent = self._conversation.fit(
            FORMATS[api_mode], request, ChatModel(model, self.context_length)
        )
        self._unanswered = sent.estimate
        return sent.request

    def reason_to_try_again(self, error: BaseException) -> str:
        if (refusal := replies.refusal_in(error)) and self._conversation.observe_refusal(refusal):
            return replies.RETRYING[refusal.kind]
        return ""

    def update_from_response(self, usage: Mapping[str, Any], **_: Any) -> None:
        used = Usage.from_hermes(usage)
        if used.prompt:
            self._conversation.observe_usage(used.prompt)
            self.job.count_step(used)
            self._unanswered = 0

    def count_unreported_step(self) -> None:
        """Count a step by our estimate, so that limits hold when a provider reports no usage."""
        if self._unanswered:
            self.job.count_step(Usage(prompt=self._unanswered))
            self._unanswered = 0

    def should_compress(self, prompt_tokens: int | None = None, **_: Any) -> bool:
        return False

    def compress(self, messages: list[Payload], *_: Any, **__: Any) -> list[Payload]:
        return messages

    def close(self) -> None:
        self._conversation.close()
