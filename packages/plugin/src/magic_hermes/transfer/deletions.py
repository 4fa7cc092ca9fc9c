"""Keep what was deleted in Hermes out of sight. Hermes has no hook for that, so we look."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from magic_hermes_governor.errors import JournalError
from magic_hermes_governor.journal import hosted
from magic_hermes_governor.journal.database import Journal
from magic_hermes_governor.journal.transcript import Transcript

from .state_db import glance


def follow_hermes(home: Path, transcript: Transcript, session: str) -> None:
    """Inside Hermes, around each turn and before each tool call."""
    if store := glance(home):
        with suppress(JournalError):  # the conversation's own save says so
            hosted.follow(transcript.journal, store)
            if transcript.saved:  # else the journal may be locked, and a turn must not wait twice
                hosted.note(transcript.journal, transcript.id, session, store)


def deleted_in_hermes(home: Path, journal: Journal) -> set[str]:
    return hosted.deleted(journal, glance(home))


def without_deleted(home: Path, journal: Journal) -> Journal:
    """For a command that only looks, and so cannot record them."""
    hosted.hide(journal, deleted_in_hermes(home, journal))
    return journal
