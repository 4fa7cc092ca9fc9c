"""Read where each conversation took place, who could read it, and who spoke in it."""

from __future__ import annotations

from ..viewer import Origin, Reader
from .database import Journal
from .state import Slot, read_state

ORIGIN: Slot[Origin] = Slot("origin", "terminal")
PARTICIPANTS: Slot[dict[str, str]] = Slot("participants", {})
"""The name of each gateway user who has spoken, by their id."""


def stored_audience(journal: Journal, session: str) -> tuple[Origin, Reader] | None:
    """Return the origin and the reader of that session's latest turn."""
    rows = journal.query(
        f"SELECT {origin_sql('c.id')}, owner FROM sessions s"
        " JOIN conversations c ON c.id = s.conversation WHERE s.id = ? AND revision",
        [session],
    )
    return (rows[0][0], Reader(rows[0][1])) if rows else None


def participants_of(journal: Journal, session: str) -> dict[str, str]:
    rows = journal.query("SELECT conversation FROM sessions WHERE id = ?", [session])
    return read_state(journal, rows[0][0], PARTICIPANTS) if rows else {}


def gateway_users(journal: Journal) -> set[str]:
    """Return everyone who has spoken in any conversation."""
    sql = "SELECT DISTINCT person.key FROM state, json_each(state.value) person WHERE name = ?"
    return {person for (person,) in journal.query(sql, [PARTICIPANTS.key])}


def origin_sql(conversation: str) -> str:
    """Return SQL for the origin of the conversation whose id is in this column."""
    return (
        "coalesce((SELECT json_extract(value, '$') FROM state"
        f" WHERE state.conversation = {conversation} AND name = '{ORIGIN.key}'), 'terminal')"
    )
