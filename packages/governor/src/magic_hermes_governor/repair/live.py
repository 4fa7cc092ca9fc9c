"""Keep a journal available to a running host, whatever happens to its file."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from ..errors import JournalChanged, JournalCorrupt, JournalError, describe
from ..fail_open import logged
from ..journal.database import Journal, damage_is_repaired, home_of
from .repair import repair_file

T = TypeVar("T")

_RETRY_SECONDS = 60


class LiveJournal:
    """The journal of a running host, repaired when damaged and kept in memory when unusable."""

    def __init__(self, path: Path, notify: Callable[[str], None], *, redact: bool = False) -> None:
        self._path, self._notify, self._redact = path, notify, redact
        self.home = home_of(path)
        self._lock = threading.RLock()
        self._journal: Journal | None = None
        self._next_opening = 0.0
        self._next_repair = 0.0

    @property
    def current(self) -> Journal:
        """Return the journal, reopened if another process has replaced or erased from it."""
        with self._lock:
            if self._journal is None or self._journal.was_replaced:
                self._journal = self._open()
            # The work that follows meets the same error, and reports it.
            with logged("checking the journal for changes", JournalError):
                self._journal = self._journal.refreshed()
            return self._journal

    def recovering(self, work: Callable[[Journal], T]) -> T:
        """Run `work` on the journal, and again on a sound one if that proves damaged or stale."""
        token = damage_is_repaired.set(True)
        try:
            return self._attempt(work)
        finally:
            damage_is_repaired.reset(token)

    def _attempt(self, work: Callable[[Journal], T]) -> T:
        for anew in (False, True):
            journal = self.current
            try:
                return work(journal)
            except JournalChanged:
                continue
            except JournalCorrupt:
                self._repair(journal, anew=anew)
        try:
            return work(self.current)
        except JournalCorrupt:
            self._next_repair = time.monotonic() + _RETRY_SECONDS
            raise

    def retry(self) -> None:
        """Leave the substitute in memory, between turns, if the file opens by now."""
        with self._lock:
            is_substitute = self._journal is not None and self._journal.path is None
            if is_substitute and time.monotonic() > self._next_opening:
                with logged("reopening the journal", JournalError):
                    self._journal = self._open_file()

    def _repair(self, damaged: Journal, *, anew: bool) -> None:
        with self._lock:
            if damaged is self.current and damaged.path and time.monotonic() > self._next_repair:
                try:
                    self._mend(anew=anew)
                except JournalError as error:
                    self._journal = self._substitute(error)

    def _open(self) -> Journal:
        try:
            return self._open_file()
        except JournalError as error:
            return self._substitute(error)

    def _open_file(self) -> Journal:
        self._next_opening = time.monotonic() + _RETRY_SECONDS
        try:
            journal = Journal.open(self._path)
        except JournalCorrupt:
            self._mend(anew=True)
            journal = Journal.open(self._path)
        return journal

    def _mend(self, *, anew: bool) -> None:
        self._notify(str(repair_file(self._path, redact=self._redact, anew=anew)))

    def _substitute(self, error: JournalError) -> Journal:
        self._notify(f"history is kept in memory only: {describe(error)}")
        return Journal.in_memory()
