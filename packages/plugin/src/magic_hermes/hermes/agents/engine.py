"""A child's context engine. Nothing that the child says is ever recorded."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from typing import Any

from agent.context_engine import ContextEngine

from magic_hermes_governor.conversation import UnrecordedConversation
from magic_hermes_governor.model import Model, Usage
from magic_hermes_governor.providers import FORMATS, Payload

from ...magic_context.agents.job import Job
from .. import errors


class ChildEngine(ContextEngine):  # type: ignore[misc]
    last_real_prompt_tokens = 0

    def __init__(self, job: Job) -> None:
        self.job = job
        self.stop: Callable[[], object] = lambda: None
        self._conversation = UnrecordedConversation()
        self._unanswered = 0
        """Our estimate of the request whose usage has not been reported."""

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
        sent = self._conversation.fit(FORMATS[api_mode], request, Model(model, self.context_length))
        self._unanswered = sent.fitted.estimate
        return sent.request

    def reason_to_try_again(self, error: BaseException) -> str:
        if (refusal := errors.refusal_in(error)) and self._conversation.observe_refusal(refusal):
            return errors.RETRYING[refusal.kind]
        return ""

    def update_from_response(self, usage: Mapping[str, Any], **_: Any) -> None:
        used = Usage.from_hermes(usage)
        if used.prompt:
            self._conversation.observe_usage(used.prompt)
            self.job.count_step(used)
            self._unanswered = 0

    def count_unreported_step(self) -> None:
        """The limits hold for a provider that reports no usage too."""
        if self._unanswered:
            self.job.count_step(Usage(prompt=self._unanswered))
            self._unanswered = 0

    def should_compress(self, prompt_tokens: int | None = None, **_: Any) -> bool:
        return False

    def compress(self, messages: list[Payload], *_: Any, **__: Any) -> list[Payload]:
        return messages

    def close(self) -> None:
        self._conversation.close()
