"""Keep what was deleted in Hermes out of sight. Hermes has no hook for that, so we look."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from ..errors import JournalError
from ..hermes_db.reader import read_session_ids
from ..journal.database import Journal
from ..transcript.transcript import Transcript
from . import host_deletions


def sync_deletions(home: Path, transcript: Transcript, session: str) -> None:
    """Inside Hermes, around each turn and before each tool call."""
    if store := read_session_ids(home):
        with suppress(JournalError):  # the conversation's own save says so
            host_deletions.sync(transcript.journal, store)
            if transcript.saved:  # else the journal may be locked, and a turn must not wait twice
                host_deletions.track(transcript.journal, transcript.id, session, store)


def record_deletions(home: Path, journal: Journal) -> None:
    """For a command that writes."""
    if store := read_session_ids(home):
        host_deletions.sync(journal, store)


def deleted_in_hermes(home: Path, journal: Journal) -> set[str]:
    return host_deletions.deleted(journal, read_session_ids(home))


def without_deleted(home: Path, journal: Journal) -> Journal:
    """For a command that only looks, and so cannot record them."""
    host_deletions.hide(journal, deleted_in_hermes(home, journal))
    return journal
