"""Describe a child agent's job, and what the host must provide to run it."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import astuple, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from magic_hermes_governor.errors import ToolError
from magic_hermes_governor.model import ChatModel, Completer, Usage

_LAST_CALL = "This task has used up its allowance. Call no more tools; give your final answer now."


class JobTool(NamedTuple):
    name: str
    description: str
    parameters: Mapping[str, Any]
    run: Callable[[Mapping[str, Any]], str]
    """Raises ToolError for the model to read."""


class JobCall(NamedTuple):
    name: str
    arguments: Mapping[str, Any]
    result: str
    failed: bool


@dataclass
class Job:
    system_prompt: str
    prompt: str
    tools: Sequence[JobTool]
    max_steps: int
    max_tokens: int
    """For all its requests and replies together, cached tokens included."""
    cancelled: threading.Event = field(default_factory=threading.Event)
    thinking: str | None = None
    calls: list[JobCall] = field(default_factory=list, init=False)
    usage: Usage = field(default_factory=Usage, init=False)
    steps: int = field(default=0, init=False)
    overrun: str = field(default="", init=False)
    """The limit that it ran past, after being told to finish."""
    _last_prompt: int = field(default=0, init=False)
    _warned_at: int | None = field(default=None, init=False)

    def count_step(self, usage: Usage) -> None:
        self.steps, self._last_prompt = self.steps + 1, usage.prompt
        self.usage = Usage(*map(sum, zip(astuple(self.usage), astuple(usage), strict=True)))

    def call(self, name: str, arguments: Mapping[str, Any]) -> JobCall:
        if self.cancelled.is_set():
            return JobCall(name, arguments, "This task has been cancelled.", failed=True)
        if limit := self._limit_ahead():
            self._warned_at = self.steps if self._warned_at is None else self._warned_at
            self.overrun = limit if self.steps > self._warned_at else ""
            return JobCall(name, arguments, _LAST_CALL, failed=True)
        try:
            self.calls.append(
                JobCall(name, arguments, self._tool(name).run(arguments), failed=False)
            )
        except ToolError as error:
            self.calls.append(JobCall(name, arguments, str(error), failed=True))
        return self.calls[-1]

    def _tool(self, name: str) -> JobTool:
        for tool in self.tools:
            if tool.name == name:
                return tool
        raise ToolError(f"this task has no tool named {name}")

    def _limit_ahead(self) -> str:
        """Name the limit that leaves room for only one more request, if there is one."""
        if self.steps + 1 >= self.max_steps:
            return f"{self.max_steps:,} steps (magic_hermes.child_steps)"
        if self.usage.prompt + self.usage.output + 2 * self._last_prompt > self.max_tokens:
            return f"{self.max_tokens:,} tokens (magic_hermes.child_tokens)"
        return ""


class ChildError(Exception):
    """The job cannot be done as things are set up."""


class AgentRunner(Completer, Protocol):
    job_limits: tuple[int, int]
    """The steps and the tokens that one job may use."""

    def run_agent(self, job: Job, conversation: ChatModel, wanted: str | None) -> str:
        """Run a job on the `wanted` model, or else the conversation's, and return its answer."""

    def private_paths(self) -> list[Path]:
        """List the paths that a job must never read, even inside its project."""

    def historian_window(self, conversation: ChatModel) -> int: ...

    def sees_images(self, model: ChatModel) -> bool: ...

    def may_work_in_background(self) -> bool:
        """Tell whether the process lives on after its turn."""
