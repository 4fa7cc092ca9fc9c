"""One Hermes home, as a shell command and a running Hermes both see it."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

import magic_hermes_bridge as bridge
from magic_hermes_governor.checkpoints import Summary
from magic_hermes_governor.conversation import ConversationPool, EmbeddedFactory, Options
from magic_hermes_governor.fail_open import failing_open, logged
from magic_hermes_governor.journal import (
    PARTICIPANTS,
    Edit,
    Journal,
    Register,
    gateway_users,
    participants_of,
    stored_audience,
)
from magic_hermes_governor.memory import (
    MemoryStore,
    journal_store,
    mirrored_scopes,
    move_scope,
    stored_scopes,
)
from magic_hermes_governor.repair import LiveJournal
from magic_hermes_governor.search import SearchOptions
from magic_hermes_governor.viewer import (
    TERMINAL,
    Origin,
    Projects,
    Reader,
    ScopeKey,
    Viewer,
    resolve_viewer,
    viewer_of_scope,
)

from ..magic_context.agents.runner import AgentRunner
from .backend import LiveBackend, choose_runtime
from .config_file import read_config, read_dotenv
from .errors import SetupError
from .home import journal_path
from .host_memories import HermesMemory
from .search import search_options
from .settings import Settings
from .terminal_backend import TerminalBackend


class Profile:
    _is_live = False

    def __init__(self, home: Path, settings: Settings, notify: Callable[[str], None]) -> None:
        self.home, self.settings, self.journal_path = home, settings, journal_path(home)
        self._notify = notify
        self._kept_stored = False
        self.memory_host = HermesMemory(home)
        for problem in settings.problems:
            notify(problem)

    @cached_property
    def runtime(self) -> bridge.Runtime | None:
        """Return the Magic Context that Hermes would run on, or None for the embedded backend."""
        return choose_runtime(self.settings, self._notify)

    @cached_property
    def search(self) -> SearchOptions:
        return search_options(self.home, self.settings, self._notify, live=self._is_live)

    def viewer(self, cwd: Path, reader: str = TERMINAL, origin: Origin | None = None) -> Viewer:
        """Return the viewer of a conversation that this reader starts in `cwd`."""
        owners, explicit = self.settings.owners, self.settings.scope
        return resolve_viewer(self.home, cwd, reader, origin, owners=owners, explicit=explicit)

    def terminal_viewer(self, cwd: Path, chosen: str = "", origin: Origin | None = None) -> Viewer:
        """Return the owner's viewer of the folder that Hermes' tools work in, here or remote."""
        folder = self._terminal_backend.working_folder(cwd, chosen)
        owners, explicit = self.settings.owners, self.settings.scope
        return resolve_viewer(self.home, folder, origin=origin, owners=owners, explicit=explicit)

    @cached_property
    def _terminal_backend(self) -> TerminalBackend:
        """Read the settings once, as every cron job changes the process's variables."""
        section = None
        with logged("reading the terminal backend", SetupError):
            section = read_config(self.home).get("terminal")
        variables = {**read_dotenv(self.home), **os.environ}
        return TerminalBackend(section if isinstance(section, dict) else {}, variables)

    def viewer_of(self, key: str) -> Viewer:
        return viewer_of_scope(self.home, key)

    def scope_of_folder(self, folder: Path) -> ScopeKey:
        """Return the folder's own scope, whatever the `scope` setting says."""
        return resolve_viewer(self.home, folder).scope.key

    def keep(self, viewer: Viewer, journal: Journal) -> None:
        """Record the viewer's project, before something is stored in its scope."""
        with failing_open("recording a project"):  # the next turn tries again
            stored = set() if self._kept_stored else self._settle_scopes(journal)
            Projects(self.home).keep(viewer.root, stored)
            self._kept_stored = True

    def _settle_scopes(self, journal: Journal) -> set[str]:
        """Make the moves that an upgrade could not make without the store, and list all scopes."""
        moves = Register(journal, "scopes to move")
        for source, target in moves.read().items():
            if target:
                self.move(journal, source, target, with_history=True)
                moves.write(source, None)
        return stored_scopes(journal)

    def move(self, journal: Journal, source: str, target: str, *, with_history: bool) -> None:
        """Move one scope into another, after copying Magic Context's memories to the journal."""
        self.memories(self.viewer_of(source), lambda: journal).sync()
        move_scope(journal, source, target, with_history=with_history)

    def summaries(self, journal: Journal, conversation: str) -> list[Summary]:
        """Return what Magic Context's historian has written of a conversation."""
        if not self.runtime:
            return []
        from ..magic_context.summaries import summaries_of

        return summaries_of(self.runtime, journal, conversation)

    def memories(
        self, viewer: Viewer, journal: Callable[[], Journal], edit: Edit | None = None
    ) -> MemoryStore:
        """Open the viewer's memories. Changes are the user's, unless `edit` says otherwise."""
        opened, edit = journal(), edit or Edit("user")
        if self.runtime:
            from ..magic_context.memories import magic_context_store

            return magic_context_store(self.runtime, opened, viewer, edit, self.memory_host)
        return journal_store(_taken_over(opened, viewer), viewer, edit, self.memory_host)


class LiveProfile(Profile):
    """A profile inside a running Hermes, where it has conversations."""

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
        """Return the conversations, and load their backend if this is the first use."""
        with self._lock:
            if self._conversations is None:
                self._conversations = ConversationPool(
                    LiveJournal(self.journal_path, self._notify, redact=self.settings.redact),
                    self._backend.factory,
                    self._options(),
                )
            return self._conversations

    @cached_property
    def _backend(self) -> LiveBackend:
        backend = LiveBackend(self.settings, self._runner)
        self.runtime = backend.runtime
        return backend

    def review_backend(self) -> list[str]:
        """Move to the backend that can run now, and return what its users should be told of it."""
        pool = self.conversations
        with self._lock, failing_open("choosing the backend"):
            self._backend.review()
            self.runtime, pool.backends = self._backend.runtime, self._backend.factory
        return self._backend.notices

    def take_over_memories(self, viewer: Viewer) -> None:
        """Fetch what Magic Context last had for this turn's scopes, if the backend has changed."""
        if isinstance(self.conversations.backends, EmbeddedFactory):
            _taken_over(self.conversations.journal.current, viewer)

    def stored_reader(self, session: str) -> Reader | None:
        """Return who could read that session's latest turn, or None if it has had none."""
        stored = self.conversations.journal.recovering(lambda it: stored_audience(it, session))
        return stored[1] if stored else None

    def participants(self, session: str) -> dict[str, str]:
        if (opened := self.conversations.opened(session)) and opened.is_off_record:
            return opened.recall(PARTICIPANTS)
        return self.conversations.journal.recovering(lambda it: participants_of(it, session))

    def serves_several_people(self, speaker: str = "") -> bool:
        """`speaker` is the gateway user of a turn that the journal may not have yet."""
        users = self.conversations.journal.recovering(gateway_users)
        return self.settings.are_several_people({*users, speaker} - {""})

    def needs_owners(self) -> bool:
        """Tell whether USER.md is withheld from every chat, because no owner is named."""
        is_at_stake = not self.settings.owners and self.memory_host.has_user_profile()
        return is_at_stake and self.serves_several_people()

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
            summaries=self.summaries,
            memory_host=self.memory_host,
        )


def _taken_over(journal: Journal, viewer: Viewer) -> Journal:
    """Return a journal that has all of a viewer's memories, also if Magic Context had them last."""
    mirrored = mirrored_scopes(journal).read()
    if not (left := [scope for scope in viewer.readable if mirrored.get(scope.key)]):
        return journal
    from ..magic_context.memories import take_over

    return take_over(journal, viewer, left)
