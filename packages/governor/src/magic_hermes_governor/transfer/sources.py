"""Recognise what kind of history a user has named, and import it."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

from ..hermes_db import deleted_in_hermes, off_record, open_state_db
from ..journal.database import Journal
from ..repair import is_journal
from .documents import spool_file
from .from_agents import find_sessions, import_sessions, recognise, sessions_in
from .from_files import read_contents
from .from_hermes import import_database
from .from_journal import import_journal
from .importer import Importer, ImportResult
from .placement import Placer, place
from .readers.session import ForeignSession

_SQLITE = b"SQLite format 3\0"


@dataclass
class Destination:
    """The Hermes home that history is imported into. Each `only` picks or names one session."""

    home: Path
    open_journal: Callable[[], Journal]
    """Called only once the source proves readable, so that a mistake creates no file."""
    scope: str | None = None
    """The `scope` setting."""
    redact: bool = False
    progress: Callable[[str, int, int], None] = lambda unit, done, total: None
    """Told the unit, how many are done, and their total, which is 0 if it is not known."""

    def from_path(self, path: Path, only: str | None = None) -> ImportResult:
        if path.is_file():  # a pipe can be read only once
            if is_journal(path):
                importer = self._importer("conversation")
                import_journal(importer, path, only)
                return importer.result
            if reader := recognise(path):
                return self.from_sessions(sessions_in(reader, path, only))
            with path.open("rb") as file:
                if file.read(len(_SQLITE)) == _SQLITE:
                    return self.from_hermes(path, only)
        with path.open("rb") as file:
            return self.from_stream(file, only)

    def from_hermes(self, path: Path, only: str | None = None) -> ImportResult:
        is_ours = path.resolve() == (self.home / "state.db").resolve()
        with open_state_db(path) as db:
            importer = self._importer("conversation")
            import_database(importer, db, only, self._placer(Path.home()), self.home, is_ours)
        return importer.result

    def from_agent(self, agent: str, only: str | None = None) -> ImportResult:
        sessions, unreadable = find_sessions(agent, only)
        result = self.from_sessions(sessions, skip_unchanged=only is None)
        result.unreadable += unreadable
        return result

    def from_sessions(
        self, sessions: Iterable[ForeignSession], *, skip_unchanged: bool = False
    ) -> ImportResult:
        importer = self._importer("message")
        import_sessions(
            importer, sessions, self._placer(Path.home()), skip_unchanged=skip_unchanged
        )
        return importer.result

    def from_stream(self, file: IO[bytes], only: str | None = None) -> ImportResult:
        with spool_file() as spool:
            is_off_record = partial(off_record.covers, self.home)
            contents = read_contents(file, only, self._placer(Path.cwd()), spool, is_off_record)
            importer = self._importer("message")
            importer.result.off_record = contents.off_record
            importer.import_file(contents, deleted_in_hermes(self.home, importer.journal))
        return importer.result

    def _placer(self, fallback: Path) -> Placer:
        return partial(place, self.home, self.scope, fallback=fallback)

    def _importer(self, unit: str) -> Importer:
        return Importer(self.open_journal(), self.redact, partial(self.progress, unit))
