"""What all conversations of one Hermes profile share: settings, the journal, the backend."""

from __future__ import annotations

import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from magic_hermes_governor.conversation.backend import BackendFactory
from magic_hermes_governor.conversation.conversation import Conversation
from magic_hermes_governor.errors import JournalCorrupt, JournalError
from magic_hermes_governor.journal.database import Journal, set_aside
from magic_hermes_governor.journal.tables import conversation_of
from magic_hermes_governor.journal.transcript import Transcript
from magic_hermes_governor.memory.scope import Scope, resolve_scope

from ..hermes.fail_open import describe, failing_open
from .backend import choose_backend
from .settings import Settings

MAX_OPEN_CONVERSATIONS = 32
_REOPEN_SECONDS = 60


class Profile:
    def __init__(self, home: Path, read_config: Callable[[], Mapping[str, Any]]) -> None:
        self.home = home
        self.journal_path = home / "magic-hermes" / "journal.db"
        self.settings = Settings.from_config(read_config())
        self.notices = list(self.settings.problems)
        """What each conversation should tell its user."""
        self._lock = threading.RLock()
        self._conversations: OrderedDict[str, Conversation] = OrderedDict()
        self._journal: Journal | None = None
        self._journal_inode = 0
        self._opened_at = 0.0

    @cached_property
    def backends(self) -> BackendFactory:
        """Chosen once: the tools that a running agent was given must keep working."""
        return choose_backend(self.settings, self.notices.append)

    @property
    def journal(self) -> Journal:
        with self._lock:
            if self._journal is None:
                self._journal = self._open_journal()
            return self._journal

    def scope(self, cwd: Path, user: str = "") -> Scope:
        return resolve_scope(self.home, cwd, explicit=self.settings.scope, user=user)

    def conversation(self, session: str, scope: Callable[[], Scope], owner: str) -> Conversation:
        with self._lock:
            if session in self._conversations:
                self._conversations.move_to_end(session)
                return self._conversations[session]
            resolved = scope()
            transcript = Transcript(self.journal, session, scope=resolved.key, owner=owner)
            opened = self._conversations[session] = Conversation(
                transcript, self.backends, resolved
            )
            self._close_surplus()
            return opened

    def transcript(self, session: str) -> Transcript | None:
        with self._lock:
            if session in self._conversations:
                return self._conversations[session].transcript
            known = conversation_of(self.journal, session)
            return Transcript(self.journal, session) if known else None

    def rename(self, conversation: Conversation, session: str) -> None:
        """The host rotated the session id."""
        conversation.transcript.continue_as(session)
        conversation.save(urgent=True)
        with self._lock:
            others = {k: v for k, v in self._conversations.items() if v is not conversation}
            self._conversations = OrderedDict({**others, session: conversation})

    def retry_journal(self) -> None:
        """Between turns: leave the stand-in journal if the real one opens by now."""
        with self._lock:
            is_stand_in = self._journal is not None and self._journal.path is None
            if is_stand_in and time.monotonic() > self._opened_at + _REOPEN_SECONDS:
                self._opened_at = time.monotonic()
                with suppress(JournalError):
                    self._adopt(self._open_file())

    def replace_damaged_journal(self, damaged: Journal) -> None:
        with self._lock:
            if damaged is self._journal:
                # Another process may have replaced it already, and the new file is sound.
                with suppress(OSError, JournalError):
                    if self.journal_path.stat().st_ino == self._journal_inode:
                        self._set_aside()
                self._adopt(self._open_journal())

    def _adopt(self, journal: Journal) -> None:
        """Each conversation is recorded again from the host's own list."""
        self._journal = journal
        self._conversations.clear()

    def _open_journal(self) -> Journal:
        self._opened_at = time.monotonic()
        try:
            try:
                return self._open_file()
            except JournalCorrupt:
                self._set_aside()
                return self._open_file()
        except JournalError as error:
            self.notices.append(f"history is kept in memory only: {describe(error)}")
            return Journal.in_memory()

    def _open_file(self) -> Journal:
        journal = Journal.open(self.journal_path)
        self._journal_inode = self.journal_path.stat().st_ino
        return journal

    def _set_aside(self) -> None:
        kept = set_aside(self.journal_path)
        self.notices.append(f"the journal was damaged and is kept as {kept}; a new one has begun")

    def _close_surplus(self) -> None:
        for session in list(self._conversations)[:-MAX_OPEN_CONVERSATIONS]:
            conversation = self._conversations[session]
            if conversation.lock.acquire(blocking=False):
                with failing_open("closing a conversation"):
                    conversation.close()
                conversation.lock.release()
                if conversation.transcript.saved or self.journal.path is None:
                    del self._conversations[session]
