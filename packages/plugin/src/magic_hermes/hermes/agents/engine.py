"""A child's context engine. Nothing that the child says is ever recorded."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from typing import Any

from agent.context_engine import ContextEngine

from magic_hermes_governor.conversation import UnrecordedConversation
from magic_hermes_governor.fitting import Budget
from magic_hermes_governor.model import Usage
from magic_hermes_governor.providers import FORMATS, Payload, limits
from magic_hermes_governor.tokens import text_tokens

from ...magic_context.agents.job import Job


class ChildEngine(ContextEngine):  # type: ignore[misc]
    last_real_prompt_tokens = 0

    def __init__(self, job: Job) -> None:
        self.job = job
        self.stop: Callable[[], object] = lambda: None
        self._conversation = UnrecordedConversation()
        self._unanswered: tuple[Budget, int] | None = None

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

    def fit(self, api_mode: str, request: Payload) -> Payload:
        window, tools = self.context_length, text_tokens(limits.tool_definitions(request))
        budget = Budget(window, limits.reply_room(request, window), tools, target=window)
        fitted, estimate = self._conversation.fit(FORMATS[api_mode], request, budget)
        self._unanswered = (budget, estimate)
        return fitted

    def update_from_response(self, usage: Mapping[str, Any], **_: Any) -> None:
        used = Usage.from_hermes(usage)
        if used.prompt:
            if self._unanswered:
                self._conversation.observe_usage(*self._unanswered, used.prompt)
            self.job.count_step(used)
            self._unanswered = None

    def count_unreported_step(self) -> None:
        """The limits hold for a provider that reports no usage too."""
        if self._unanswered:
            self.job.count_step(Usage(prompt=self._unanswered[1]))
            self._unanswered = None

    def should_compress(self, prompt_tokens: int | None = None, **_: Any) -> bool:
        return False

    def compress(self, messages: list[Payload], *_: Any, **__: Any) -> list[Payload]:
        return messages

    def close(self) -> None:
        self._conversation.close()
