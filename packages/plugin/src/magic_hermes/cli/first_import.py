"""After an install: offer to bring in the history that Hermes already has."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from magic_hermes_governor.errors import JournalError
from magic_hermes_governor.journal import conversation_of
from magic_hermes_governor.transfer import InvalidImport, read_session_ids

from ..install.progress import Progress
from ..profile.errors import SetupError
from .context import Context
from .import_ import describe, import_from_hermes
from .wording import counted


def offer_import(home: Path, progress: Progress, wanted: bool | None) -> None:
    """`wanted` is None if the user has not said. A failure here does not undo the install."""
    context = Context(home)
    try:
        with context.cleanup:
            stored = read_session_ids(home)
            sessions = stored.sessions if stored and stored.high_water else ()
            new = sum(conversation_of(context.journal, name) is None for name in sessions)
            if not new or wanted is False:
                return
            found = f"Hermes has {counted(new, 'earlier session')}"
            if wanted or (progress.is_interactive and _agrees(f"{found}. Make them searchable?")):
                progress.step(describe(import_from_hermes(context, home / "state.db")))
            else:
                progress.step(f"{found}; `magic-hermes import` makes them searchable")
    except (InvalidImport, JournalError, SetupError) as error:
        progress.warn(f"Hermes' earlier history was not imported: {error}")


def _agrees(question: str) -> bool:
    with suppress(EOFError):
        return input(f"{question} [Y/n] ").strip().lower() in ("", "y", "yes")
    return False
