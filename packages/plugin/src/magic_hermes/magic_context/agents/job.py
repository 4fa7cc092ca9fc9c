"""What a child is asked to do, and the account that is kept while it works."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import astuple, dataclass, field
from typing import Any, NamedTuple

from magic_hermes_governor.errors import ToolError
from magic_hermes_governor.model import Usage

_LAST_CALL = "This task has used up its allowance. Call no more tools; give your final answer now."


class Tool(NamedTuple):
    name: str
    description: str
    parameters: Mapping[str, Any]
    run: Callable[[Mapping[str, Any]], str]
    """Raises ToolError for the model to read."""


class Call(NamedTuple):
    name: str
    arguments: Mapping[str, Any]
    result: str
    failed: bool


@dataclass
class Job:
    system_prompt: str
    prompt: str
    tools: Sequence[Tool]
    max_steps: int
    max_tokens: int
    """For all its requests and replies together, cached tokens included."""
    cancelled: threading.Event = field(default_factory=threading.Event)
    thinking: str | None = None
    calls: list[Call] = field(default_factory=list, init=False)
    usage: Usage = field(default_factory=Usage, init=False)
    steps: int = field(default=0, init=False)
    overrun: str = field(default="", init=False)
    """The limit that it ran past, after being told to finish."""
    _last_prompt: int = field(default=0, init=False)
    _warned_at: int | None = field(default=None, init=False)

    def count_step(self, usage: Usage) -> None:
        self.steps, self._last_prompt = self.steps + 1, usage.prompt
        self.usage = Usage(*map(sum, zip(astuple(self.usage), astuple(usage), strict=True)))

    def call(self, name: str, arguments: Mapping[str, Any]) -> Call:
        if self.cancelled.is_set():
            return Call(name, arguments, "This task has been cancelled.", failed=True)
        if limit := self._limit_ahead():
            self._warned_at = self.steps if self._warned_at is None else self._warned_at
            self.overrun = limit if self.steps > self._warned_at else ""
            return Call(name, arguments, _LAST_CALL, failed=True)
        try:
            self.calls.append(Call(name, arguments, self._tool(name).run(arguments), failed=False))
        except ToolError as error:
            self.calls.append(Call(name, arguments, str(error), failed=True))
        return self.calls[-1]

    def _tool(self, name: str) -> Tool:
        for tool in self.tools:
            if tool.name == name:
                return tool
        raise ToolError(f"this task has no tool named {name}")

    def _limit_ahead(self) -> str:
        """The limit that leaves room for one more request at most, which must be the answer."""
        if self.steps + 1 >= self.max_steps:
            return f"{self.max_steps:,} steps (magic_hermes.child_steps)"
        if self.usage.prompt + self.usage.output + 2 * self._last_prompt > self.max_tokens:
            return f"{self.max_tokens:,} tokens (magic_hermes.child_tokens)"
        return ""
