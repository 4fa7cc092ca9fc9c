"""A run of the Dreamer that the user asked for."""

from __future__ import annotations

import hashlib
import re
import threading
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import magic_hermes_bridge as bridge
from magic_hermes_governor.conversation import ConversationContext
from magic_hermes_governor.errors import JournalError
from magic_hermes_governor.fail_open import logged
from magic_hermes_store import StoredMemory, StoreError

from .agents.runner import AgentRunner
from .callbacks import UpstreamCallbacks
from .identity import project_identity, upstream_project
from .memories import as_fact, store_of
from .memory_mirror import Mirror, memories_by_row

_RUN_SECONDS = 6 * 3600  # upstream gives each of its twelve tasks twenty minutes
_PROMPT_REPLY_SECONDS = 3
_CHANGES_SHOWN = 12
_CHANGE_CHARS = 100
_HEADING = "## /ctx-dream"
_GOES_ON = (
    "The Dreamer is at work in the background, and will report when it is done."
    " `/ctx-dream stop` ends it."
)
_IS_OFF = 'The Dreamer is off. It runs when {} has a "dreamer" block that does not disable it.'


@dataclass(frozen=True)
class DreamReport:
    text: str
    """Upstream's closing words. It returns nothing but text."""
    changes: tuple[str, ...] = ()
    usage: bridge.PiUsage = field(default_factory=bridge.PiUsage)

    def __str__(self) -> str:
        if self.was_refused:
            return self.text
        changes = [f"  {change}" for change in self.changes[:_CHANGES_SHOWN]]
        if len(self.changes) > _CHANGES_SHOWN:
            changes.append(f"  and {len(self.changes) - _CHANGES_SHOWN} more")
        read = self.usage.input + self.usage.cache_read + self.usage.cache_write
        return "\n".join(
            [
                self.text.partition("\n\nBacklog at run end")[0],
                f"Memories changed: {len(self.changes)}",
                *changes,
                f"Cost: {read:,} tokens in and {self.usage.output:,} out",
            ]
        )

    def tasks(self, label: str) -> list[str]:
        line = re.search(rf"^{label}\b[^:\n]*: ([a-z-]+(?:, [a-z-]+)*)", self.text, re.MULTILINE)
        return line[1].split(", ") if line else []

    @property
    def outcomes(self) -> dict[str, list[str]]:
        return {label.lower(): self.tasks(label) for label in ("Ran", "Failed", "Skipped", "Busy")}

    @property
    def was_refused(self) -> bool:
        return not (any(self.outcomes.values()) or self.text.startswith("No enabled dream tasks"))


class Dream:
    """Runs the Dreamer in an empty session of its own, since its work is the project's."""

    def __init__(
        self, runtime: bridge.Runtime, context: ConversationContext, runner: AgentRunner
    ) -> None:
        self._context, self._store = context, store_of(runtime)
        self._spent: Counter[str] = Counter()
        self.session = bridge.Session(
            runtime,
            _session_name(context),
            upstream_project(context.viewer.learning),
            bridge.Model(context.model.provider, context.model.name, context.model.window, 0),
            UpstreamCallbacks(replace(context, log=self._log), runner, afresh=True),
            user_profile=context.viewer.is_owner,
        )

    def run(self, task: str, progress: Callable[[str], object] = lambda text: None) -> DreamReport:
        before = self._memories()
        try:
            notices = self.session.run_command(
                (), "ctx-dream", task, on_notice=lambda n: progress(_plain(n)), timeout=_RUN_SECONDS
            ).notices
        finally:
            self.session.close()
        text = _plain(notices[-1]) if notices else "Magic Context gave no report."
        if text.startswith("Dreamer is disabled"):  # it blames `disable`, even if that is not set
            text = f'{_IS_OFF.format(bridge.user_config_path())} `"dreamer": {{}}` is enough.'
        after = self._memories()
        known = memories_by_row(self._context.transcript.journal, self._context.viewer.learning.key)
        numbers = {row: f"#{memory.id}" for row, memory in known.items()}
        changes = (self._change(before.get(n), memory, numbers) for n, memory in after.items())
        return DreamReport(text, tuple(filter(None, changes)), bridge.PiUsage(**self._spent))

    def _log(self, kind: str, body: dict[str, Any]) -> None:
        self._spent.update({count: body.get(count, 0) for count in asdict(bridge.PiUsage())})
        self._context.log(kind, body)

    def _memories(self) -> dict[int, StoredMemory]:
        with logged("reading the project's memories", JournalError, StoreError):
            scope = self._context.viewer.learning
            project = project_identity(scope)
            Mirror(self._context.transcript.journal, scope, self._store, project).pull()
            return {memory.id: memory for memory in sorted(self._store.memories(project))}
        return {}

    def _change(self, old: StoredMemory | None, new: StoredMemory, numbers: dict[int, str]) -> str:
        if old is None:
            action = "saved"
        elif old.active and not new.active:
            action = (
                f"merged into {into}" if (into := numbers.get(new.superseded_by)) else "archived"
            )
        elif (old.content, old.category) != (new.content, new.category):
            action = "changed"
        else:
            return ""
        words = " ".join(self._context.messages.shown(as_fact("memory", new).content).split())
        return f"{numbers.get(new.id, 'A memory')} {action}: {words[:_CHANGE_CHARS]}"


class BackgroundDream:
    """Runs /ctx-dream in a thread, since Hermes takes no message while a command runs."""

    def __init__(
        self, runtime: bridge.Runtime, context: ConversationContext, runner: AgentRunner
    ) -> None:
        self._runtime, self._context, self._runner = runtime, context, runner
        self._changed = threading.Condition()
        self._running: Dream | None = None
        self._is_awaited = False
        self._report = ""

    def start(self, task: str) -> str:
        """Start a run, and return its report if it comes at once. A later one is notified."""
        with self._changed:
            if self._running:
                return "The Dreamer is still at work on the last /ctx-dream."
            self._running = Dream(self._runtime, self._context, self._runner)
            self._is_awaited = True
            threading.Thread(target=self._run, args=(self._running, task), daemon=True).start()
            self._changed.wait_for(lambda: not self._running, _PROMPT_REPLY_SECONDS)
            self._is_awaited = False
            return _GOES_ON if self._running else self._report

    def stop(self) -> str:
        running = self._running
        return "Stopped." if running and running.session.cancel() else "No /ctx-dream is running."

    def _run(self, dream: Dream, task: str) -> None:
        report = "The Dreamer stopped unexpectedly."
        try:
            report = str(dream.run(task))
        except bridge.BridgeError as error:
            report = f"Magic Context could not run /ctx-dream. {error}"
        finally:
            with self._changed:
                self._report, self._running = report, None
                self._changed.notify_all()
                if not self._is_awaited:
                    self._context.notify(f"/ctx-dream ended at {time.strftime('%X')}.\n{report}")


def _session_name(context: ConversationContext) -> str:
    """Name one session for each reader, since those who share a session share its host."""
    whose = ascii((str(context.viewer.scope.placeholder_directory), context.viewer.reader))
    return f"magic-hermes-dream-{hashlib.sha256(whose.encode()).hexdigest()[:12]}"


def _plain(notice: bridge.Notice) -> str:
    return notice.text.removeprefix(_HEADING).strip()
