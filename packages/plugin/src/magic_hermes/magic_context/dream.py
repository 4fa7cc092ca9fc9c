"""A run of the Dreamer that the user asked for."""

from __future__ import annotations

import hashlib
import re
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

import magic_hermes_bridge as bridge
from magic_hermes_governor.conversation import ConversationContext

from .project import upstream_project

_RUN_SECONDS = 6 * 3600  # upstream gives each of its twelve tasks twenty minutes
_PROMPT_REPLY_SECONDS = 3
_HEADING = "## /ctx-dream"
_HOW_TO_ENABLE = 'It runs only where magic-context.jsonc has a "dreamer" block; {} is enough.'


@dataclass(frozen=True)
class DreamReport:
    """Upstream's closing words. It returns nothing but text."""

    text: str

    def tasks(self, label: str) -> list[str]:
        line = re.search(rf"^{label}\b[^:\n]*: ([a-z-]+(?:, [a-z-]+)*)", self.text, re.MULTILINE)
        return line[1].split(", ") if line else []

    @property
    def outcomes(self) -> dict[str, list[str]]:
        return {label.lower(): self.tasks(label) for label in ("Ran", "Failed", "Skipped", "Busy")}

    @property
    def was_refused(self) -> bool:
        return not (any(self.outcomes.values()) or self.text.startswith("No enabled dream tasks"))


def dream(
    runtime: bridge.Runtime,
    context: ConversationContext,
    host: bridge.Host,
    task: str,
    progress: Callable[[str], object] = lambda text: None,
) -> DreamReport:
    """In a session of its own, with no messages: the Dreamer's work is the project's."""
    name, project = _session_name(context), upstream_project(context.scope)
    model = bridge.Model(context.model.provider, context.model.name, context.model.window, 0)
    session = bridge.Session(runtime, name, project, model, host)
    try:
        notices = session.run_command(
            (), "ctx-dream", task, on_notice=lambda n: progress(_plain(n)), timeout=_RUN_SECONDS
        ).notices
    finally:
        session.close()
    text = _plain(notices[-1]) if notices else "Magic Context gave no report."
    return DreamReport(
        f"{text} {_HOW_TO_ENABLE}" if text.startswith("Dreamer is disabled") else text
    )


class BackgroundDream:
    """For /ctx-dream. Hermes takes no message in a chat while one of its commands runs."""

    def __init__(
        self, runtime: bridge.Runtime, context: ConversationContext, host: bridge.Host
    ) -> None:
        self._runtime, self._context, self._host = runtime, context, host
        self._changed = threading.Condition()
        self._is_running = self._is_awaited = False
        self._report = ""

    def start(self, task: str) -> str:
        """The report if it comes at once. Otherwise the user is told later."""
        with self._changed:
            if self._is_running:
                return "The Dreamer is still at work on the last /ctx-dream."
            self._is_running = self._is_awaited = True
            threading.Thread(target=self._run, args=(task,), daemon=True).start()
            self._changed.wait_for(lambda: not self._is_running, _PROMPT_REPLY_SECONDS)
            self._is_awaited = False
            if self._is_running:
                return "The Dreamer is at work in the background, and will report when it is done."
            return self._report

    def _run(self, task: str) -> None:
        report = "The Dreamer stopped unexpectedly."
        try:
            report = dream(self._runtime, self._context, self._host, task).text
        except bridge.BridgeError as error:
            report = f"Magic Context could not run /ctx-dream. {error}"
        finally:
            with self._changed:
                self._report, self._is_running = report, False
                self._changed.notify_all()
                if not self._is_awaited:
                    self._context.notify(f"/ctx-dream ended at {time.strftime('%X')}.\n{report}")


def _session_name(context: ConversationContext) -> str:
    """Upstream keeps a row for each name. Two users must not share one, or they share a host."""
    whose = ascii((str(context.scope.placeholder_directory), context.transcript.owner))
    return f"magic-hermes-dream-{hashlib.sha256(whose.encode()).hexdigest()[:12]}"


def _plain(notice: bridge.Notice) -> str:
    return notice.text.removeprefix(_HEADING).strip()
