"""The journal as a running host needs it: always there, whatever happens to its file."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from ..errors import JournalChanged, JournalCorrupt, JournalError, describe
from .database import Journal, set_aside

T = TypeVar("T")

_REOPEN_SECONDS = 60


class LiveJournal:
    """A damaged file is replaced. One that cannot be opened has a substitute in memory."""

    def __init__(self, path: Path, notify: Callable[[str], None]) -> None:
        self._path, self._notify = path, notify
        self._lock = threading.RLock()
        self._journal: Journal | None = None
        self._inode = 0
        self._opened_at = 0.0

    @property
    def current(self) -> Journal:
        with self._lock:
            if self._journal is None:
                self._journal = self._open()
            return self._journal

    def recovering(self, work: Callable[[Journal], T]) -> T:
        """Run this on the journal; once more, on a sound one, if it proves damaged."""
        journal = self.current
        try:
            return work(self._refreshed())
        except JournalChanged:
            return work(self._refreshed())
        except JournalCorrupt:
            self._replace(journal)
            return work(self.current)

    def retry(self) -> None:
        """Between turns: leave the substitute if the file opens by now."""
        with self._lock:
            is_substitute = self._journal is not None and self._journal.path is None
            if is_substitute and time.monotonic() > self._opened_at + _REOPEN_SECONDS:
                self._opened_at = time.monotonic()
                with suppress(JournalError):
                    self._journal = self._open_file()

    def _refreshed(self) -> Journal:
        with self._lock:
            journal = self.current
            self._journal = self._open() if journal.was_replaced else journal.refreshed()
            return self._journal

    def _replace(self, damaged: Journal) -> None:
        with self._lock:
            if damaged is self._journal:
                # Another process may have replaced it already, and the new file is sound.
                with suppress(OSError, JournalError):
                    if self._path.stat().st_ino == self._inode:
                        self._set_aside()
                self._journal = self._open()

    def _open(self) -> Journal:
        self._opened_at = time.monotonic()
        try:
            try:
                return self._open_file()
            except JournalCorrupt:
                self._set_aside()
                return self._open_file()
        except JournalError as error:
            self._notify(f"history is kept in memory only: {describe(error)}")
            return Journal.in_memory()

    def _open_file(self) -> Journal:
        journal = Journal.open(self._path)
        self._inode = self._path.stat().st_ino
        return journal

    def _set_aside(self) -> None:
        kept = set_aside(self._path)
        self._notify(f"the journal was damaged and is kept as {kept}; a new one has begun")
