"""One Hermes home, as a shell command and a running Hermes both see it."""

from __future__ import annotations

import threading
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

import magic_hermes_bridge as bridge
from magic_hermes_governor.conversation import ConversationPool, Options
from magic_hermes_governor.journal import (
    Audience,
    Journal,
    LiveJournal,
    Origin,
    participants_of,
    stored_audience,
)
from magic_hermes_governor.memory import JournalMemories, MemoryStore, Scope, resolve_scope
from magic_hermes_governor.search import SearchOptions

from ..magic_context.agents.runner import AgentRunner
from ..magic_context.memories import MagicContextMemories
from .backend import choose_runtime, load_backend
from .home import journal_path
from .search import search_options
from .settings import Settings


class Profile:
    _is_live = False

    def __init__(self, home: Path, settings: Settings, notify: Callable[[str], None]) -> None:
        self.home, self.settings, self.journal_path = home, settings, journal_path(home)
        self._notify = notify
        for problem in settings.problems:
            notify(problem)

    @cached_property
    def runtime(self) -> bridge.Runtime | None:
        """The Magic Context that Hermes would run on. None means the embedded backend."""
        return choose_runtime(self.settings, self._notify)

    @cached_property
    def search(self) -> SearchOptions:
        return search_options(self.home, self.settings, self._notify, live=self._is_live)

    def scope(self, cwd: Path, user: str = "") -> Scope:
        """That of a conversation which the terminal, or this gateway user, starts in `cwd`."""
        return self.scope_for(self.audience("direct" if user else "terminal", user), cwd)

    def audience(self, origin: Origin, reader: str) -> Audience:
        return Audience(origin, reader, self.settings.owners)

    def scope_for(self, audience: Audience, cwd: Path) -> Scope:
        return resolve_scope(self.home, cwd, audience, explicit=self.settings.scope)

    def memories(self, scope: Scope, journal: Callable[[], Journal]) -> MemoryStore:
        """`journal` is opened only on the embedded backend."""
        if self.runtime:
            return MagicContextMemories(self.runtime, scope)
        return JournalMemories(journal(), scope.key)


class LiveProfile(Profile):
    """Inside Hermes, where it has conversations."""

    _is_live = True

    def __init__(self, home: Path, settings: Settings, runner: AgentRunner) -> None:
        self.notices: list[str] = []
        """What each conversation should tell its user."""
        super().__init__(home, settings, self.notices.append)
        self._runner = runner
        self._lock = threading.Lock()
        self._conversations: ConversationPool | None = None

    @property
    def conversations(self) -> ConversationPool:
        """Their backend is chosen once: the tools that an agent was given must keep working."""
        with self._lock:
            if self._conversations is None:
                self._conversations = ConversationPool(
                    LiveJournal(self.journal_path, self._notify),
                    load_backend(self.settings, self._runner, self._notify),
                    self._options(),
                )
            return self._conversations

    def stored_audience(self, session: str) -> Audience | None:
        """Who could read that session's latest turn. None if it has had none."""
        stored = self.conversations.journal.recovering(lambda it: stored_audience(it, session))
        return self.audience(*stored) if stored else None

    def participants(self, session: str) -> dict[str, str]:
        return self.conversations.journal.recovering(lambda it: participants_of(it, session))

    def _options(self) -> Options:
        settings = self.settings
        return Options(
            hints=settings.hints,
            redact=settings.redact,
            owners=settings.owners,
            auto_reduce=settings.auto_reduce,
            checkpoints=settings.checkpoints,
            search=self.search,
            completer=self._runner if self._runner.may_work_in_background() else None,
        )
