"""Bring a journal's terms and vectors up to date, in steps between which it can be killed."""

from __future__ import annotations

import atexit
import threading
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from ..errors import JournalError
from ..fail_open import failing_open
from ..journal.backfill import reindex
from ..journal.database import Journal, checked_version, translated
from ..journal.rewriting import has_residue, merge_residue
from ..journal.schema import SCHEMA_VERSION
from ..journal.sqlite import connect_read_only
from . import vectors
from .meaning import Meaning

_STEP_SECONDS = 0.05  # for which a turn may have to wait to write
_PAUSE_SECONDS = 0.03  # between steps, in which it gets its chance
_LOOK_SECONDS = 1.0
_BACKOFF_SECONDS = 10.0
_EXIT_SECONDS = 5.0


def index_steps(journal: Journal, meaning: Meaning | None, *, adopt: bool = True) -> Iterator[int]:
    """Yield how many messages each step embedded. To `adopt` a model drops another's vectors."""
    while has_residue(journal):  # what a prune has left to us
        merge_residue(journal)
        yield 0
    while journal.query("SELECT 1 FROM reindexing LIMIT 1"):
        with journal.transaction() as db:
            reindex(db, _STEP_SECONDS)
        yield 0
    if meaning and (space := meaning.load()):
        if adopt:
            vectors.adopt(journal, space.name)
        if vectors.generation(journal, space.name) is not None:
            yield from meaning.embed_messages(journal)
            space.signs_of(journal)  # so that no turn has to load them


class BackgroundIndexer:
    """Watches the file, so that it also serves what an import or another process adds."""

    def __init__(self, path: Path, meaning: Meaning | None) -> None:
        self._path, self._meaning = path, meaning
        self._stopping = threading.Event()
        self._has_adopted = False
        self._thread = threading.Thread(target=self._run, name="magic-hermes indexer", daemon=True)

    def start(self) -> None:
        self._thread.start()
        atexit.register(self.stop)  # onnxruntime aborts if Python ends while it computes

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join(_EXIT_SECONDS)

    def _run(self) -> None:
        seen = None
        while not self._stopping.is_set():
            with failing_open("indexing"):
                now = (self._meaning and self._meaning.load(), self._stamp())
                self._embed_facts()
                if now != seen:
                    seen = now
                    try:
                        seen = now if self._catch_up() else None
                    except JournalError:  # the conversation reports a locked or damaged journal
                        seen = None
                        self._stopping.wait(_BACKOFF_SECONDS)
            if seen and self._meaning is None:
                return
            self._stopping.wait(_LOOK_SECONDS)

    def _catch_up(self) -> bool:
        """Index what waits. Return False if the journal is not there yet."""
        if not self._path.exists():
            return False
        with translated(self._path), closing(connect_read_only(self._path)) as probe:
            if checked_version(probe, self._path) != SCHEMA_VERSION:
                return False
        with closing(Journal.open(self._path)) as journal:
            # Only at first: two processes with different models must not undo each other's work.
            adopt = not self._has_adopted or not vectors.has_model(journal)
            for _ in index_steps(journal, self._meaning, adopt=adopt):
                self._embed_facts()
                if self._stopping.wait(_PAUSE_SECONDS):
                    break
            self._has_adopted |= self._meaning is not None and self._meaning.space is not None
        return True

    def _embed_facts(self) -> None:
        for _ in self._meaning.embed_facts() if self._meaning else ():
            if self._stopping.is_set():
                return

    def _stamp(self) -> list[tuple[int, int]]:
        stamps = []
        for path in (self._path, Path(f"{self._path}-wal")):
            with suppress(OSError):
                stamps.append((path.stat().st_mtime_ns, path.stat().st_size))
        return stamps
