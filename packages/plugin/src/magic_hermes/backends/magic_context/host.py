"""What upstream asks of Hermes: models for its background work, and a way to tell the user."""

from __future__ import annotations

import contextvars
import re
import time
from dataclasses import asdict

import magic_hermes_bridge as bridge

from ...boundary import describe
from ...host import auxiliary
from ..protocol import Binding

_BACKOFF_SECONDS = (15, 60, 300, 900)


class HermesHost(bridge.Host):
    """Called on the bridge's threads, at any time, without the conversation's lock."""

    def __init__(self, binding: Binding) -> None:
        self._binding = binding
        self._context = contextvars.copy_context()
        self._failing: dict[str | None, tuple[int, float]] = {}
        """For each model: its failures in a row, and until when it is left alone."""
        self._heard: set[str] = set()

    def follow_turn(self) -> None:
        """Hermes picks the profile and its credentials by context variables."""
        self._context = contextvars.copy_context()

    def wake(self) -> None:
        """The user asked for work, so a model that failed lately is tried again."""
        self._failing = {}

    def run_child(self, request: bridge.ChildRequest) -> bridge.ChildResult:
        result = self._context.copy().run(self._complete, request)
        spent = {"role": request.role, "error": result.error, **asdict(result.usage)}
        self._binding.log("background", spent)
        return result

    def notify(self, notice: bridge.Notice) -> None:
        # A repeated warning differs only in its counts.
        gist = re.sub(r"\d+", "", notice.text)
        if notice.level == "success" or gist not in self._heard:
            self._heard.add(gist)
            self._binding.notify(notice.text)

    def _complete(self, request: bridge.ChildRequest) -> bridge.ChildResult:
        """One model call. The historian names tools, but has its whole input in the prompt."""
        model = None if request.model == self._binding.model.qualified_name else request.model
        failures, resting_until = self._failing.get(model, (0, 0.0))
        if time.monotonic() < resting_until:
            return bridge.ChildResult(error="Hermes is giving a failing model a rest")
        messages = [
            {"role": "system", "content": request.system_prompt},
            {"role": "user", "content": request.prompt},
        ]
        options = {"temperature": request.temperature, "max_tokens": request.max_output_tokens}
        try:
            text, truncated, usage = auxiliary.complete(
                self._binding.model, model, messages, request.cancelled, **options
            )
        except Exception as error:  # noqa: BLE001  (whatever a provider's client raises)
            rest = _BACKOFF_SECONDS[min(failures, len(_BACKOFF_SECONDS) - 1)]
            self._failing[model] = (failures + 1, time.monotonic() + rest)
            # Hermes has retried already; a status code here would make upstream retry as well.
            return bridge.ChildResult(error=f"the model call failed ({describe(error)})")
        self._failing.pop(model, None)
        return bridge.ChildResult(
            text, None, truncated, usage=bridge.Usage(usage.prompt, usage.output)
        )
