"""A child's context engine. It has no seat, so nothing that the child says is ever recorded."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from typing import Any

from agent.context_engine import ContextEngine

from magic_hermes_governor.fitting.budget import Budget
from magic_hermes_governor.fitting.governor import Draft, Governor
from magic_hermes_governor.journal.database import Journal
from magic_hermes_governor.journal.transcript import Transcript
from magic_hermes_governor.model import Usage
from magic_hermes_governor.providers import FORMATS, limits
from magic_hermes_governor.providers.common import Payload
from magic_hermes_governor.tokens import text_tokens

from ...magic_context.agents.job import Job
from ..requests import finished


class ChildEngine(ContextEngine):  # type: ignore[misc]
    last_real_prompt_tokens = 0

    def __init__(self, job: Job) -> None:
        self.job = job
        self.stop: Callable[[], object] = lambda: None
        self._scratch = Transcript(Journal.in_memory(), "child")
        self._governor = Governor(self._scratch, "child")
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
        request_format = FORMATS[api_mode]
        window, tools = self.context_length, text_tokens(limits.tool_definitions(request))
        budget = Budget(window, limits.reply_room(request, window), tools, target=window)
        system, sent = request_format.read(request)
        draft = Draft(system, self._scratch.history(sent).items(), managed=True)
        fitted = self._governor.fit(draft, budget)
        self._unanswered = (budget, fitted.estimate)
        return finished(request_format, request, fitted, budget)

    def update_from_response(self, usage: Mapping[str, Any], **_: Any) -> None:
        used = Usage.from_hermes(usage)
        if used.prompt:
            if self._unanswered:
                self._governor.observe_usage(*self._unanswered, used.prompt)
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
        self._scratch.journal.close()
