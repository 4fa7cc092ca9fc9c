"""Where a conversation takes place, who can read it, and who has spoken in it."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal, NamedTuple

from .database import Journal
from .state import Slot, read_state

Origin = Literal["terminal", "direct", "shared", "cron", "delegated", "imported"]

TERMINAL = ""
"""The reader that stands for whoever has this machine's shell."""
_CHAT = "chat:"

ORIGIN: Slot[Origin] = Slot("origin", "terminal")
PARTICIPANTS: Slot[dict[str, str]] = Slot("participants", {})
"""The name of each gateway user who has spoken, by their id."""


class Speaker(NamedTuple):
    """Who wrote a turn's message."""

    id: str = TERMINAL
    """`PLATFORM:ID` for a gateway user."""
    name: str = ""


@dataclass(frozen=True)
class Audience:
    """What a conversation may see depends on this alone, never on who spoke last."""

    origin: Origin = "terminal"
    reader: str = TERMINAL
    """The terminal, a gateway user or a shared chat. It is stored as the conversation's owner."""
    owners: tuple[str, ...] = ()
    """The gateway users who are the same person as the terminal."""

    @property
    def is_shared(self) -> bool:
        """Also for a cron job or a delegated task whose answer goes to a shared chat."""
        return self.reader.startswith(_CHAT)

    @property
    def is_owner(self) -> bool:
        """Whether the machine's owner is its only reader."""
        return is_owner(self.reader, self.owners)

    @property
    def aliases(self) -> tuple[str, ...]:
        """The other names that this reader goes by."""
        names = (TERMINAL, *self.owners) if self.is_owner else ()
        return tuple(name for name in names if name != self.reader)


def is_owner(reader: str, owners: Collection[str]) -> bool:
    return reader == TERMINAL or (reader in owners and not reader.startswith(_CHAT))


def shared_chat(platform: str, chat_id: str) -> str:
    """The reader for a group or a channel. Its threads have the same members, so they share it."""
    return f"{_CHAT}{platform}:{chat_id}"


def stored_audience(journal: Journal, session: str) -> tuple[Origin, str] | None:
    """The origin and the reader of that session's latest turn."""
    rows = journal.query(
        f"SELECT {origin_sql('c.id')}, owner FROM sessions s"
        " JOIN conversations c ON c.id = s.conversation WHERE s.id = ? AND revision",
        [session],
    )
    return (rows[0][0], rows[0][1]) if rows else None


def participants_of(journal: Journal, session: str) -> dict[str, str]:
    rows = journal.query("SELECT conversation FROM sessions WHERE id = ?", [session])
    return read_state(journal, rows[0][0], PARTICIPANTS) if rows else {}


def gateway_users(journal: Journal) -> set[str]:
    """All who have spoken, in any conversation."""
    sql = "SELECT DISTINCT person.key FROM state, json_each(state.value) person WHERE name = ?"
    return {person for (person,) in journal.query(sql, [PARTICIPANTS.key])}


def origin_sql(conversation: str) -> str:
    """SQL for the origin of the conversation whose id is in this column."""
    return (
        "coalesce((SELECT json_extract(value, '$') FROM state"
        f" WHERE state.conversation = {conversation} AND name = '{ORIGIN.key}'), 'terminal')"
    )
