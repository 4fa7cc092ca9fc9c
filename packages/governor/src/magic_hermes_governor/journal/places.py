"""Who can read a conversation, from the place that the host names for it."""

from __future__ import annotations

import sqlite3
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from ..text import storable
from ..viewer import TERMINAL, Origin, Reader
from .sqlite import connect_read_only

API_SERVER = "api_server"
UNKNOWN_API_CALLERS = "api:unknown"
"""The reader of an API session in Hermes' store, which has no record of who called.

No session key gives a caller this name.
"""

# A webhook's "user" is its route, and its chat is one delivery.
_PRIVATE_CHAT_TYPES = ("", "dm", "direct", "private", "webhook")
_UNATTENDED: dict[str, Origin] = {"cron": "cron", "subagent": "delegated"}
_COLUMNS = ("id", "source", "user_id", "chat_id", "chat_type", "session_key")


class Place(NamedTuple):
    platform: str = ""
    user: str = ""
    """The sender's id on that platform."""
    chat: str = ""
    chat_type: str = ""

    @property
    def person(self) -> str:
        """Empty if nobody wrote: an anonymous admin, or the gateway itself."""
        is_someone = self.user and not self.user.startswith("system:")
        return storable(f"{self.platform}:{self.user}") if is_someone else ""

    @property
    def is_shared(self) -> bool:
        # Hermes files Slack's group messages under "dm". A one-to-one channel starts with D.
        is_slack_group = self.platform == "slack" and self.chat.startswith(("C", "G"))
        return is_slack_group or self.chat_type not in _PRIVATE_CHAT_TYPES

    @property
    def chat_reader(self) -> Reader:
        return Reader.chat(self.platform, self.chat)

    @property
    def reader(self) -> Reader:
        """A chat with nobody's name on it is treated as shared: it gets no one's private words."""
        return self.chat_reader if self.is_shared or not self.person else Reader(self.person)


def place_of(session: Mapping[str, Any]) -> Place | None:
    """That of a row of Hermes' `sessions` table. None if it did not come through a gateway."""
    session_id, source, user, chat, chat_type, key = (str(session.get(c) or "") for c in _COLUMNS)
    if source == API_SERVER:
        return Place(*UNKNOWN_API_CALLERS.split(":"))
    if not source or not (user or key):
        return None
    # Older rows have only the key: agent:PROFILE:PLATFORM:TYPE:CHAT...
    keyed_type, keyed_chat = [*key.split(":")[3:5], "", ""][:2]
    return Place(source, user, chat or keyed_chat or session_id, chat_type or keyed_type)


def audience_of(session: Mapping[str, Any]) -> tuple[Origin, Reader]:
    """The origin and the reader of such a row. A delegated task's reader is its parent's."""
    if place := place_of(session):
        return place.reader.origin, place.reader
    return _UNATTENDED.get(str(session.get("source")), "terminal"), TERMINAL


def host_sessions(home: Path, **wanted: str) -> list[dict[str, Any]]:
    """Hermes' sessions with these values in these columns. None are found in an unreadable file."""
    try:
        with closing(connect_read_only(home / "state.db")) as host:
            known = {column for _, column, *_ in host.execute("PRAGMA table_info(sessions)")}
            columns = [column for column in _COLUMNS if column in known]
            condition = " AND ".join(f"{column} = :{column}" for column in wanted) or "1"
            sql = f"SELECT {', '.join(columns)} FROM sessions WHERE {condition}"
            return [dict(zip(columns, row, strict=True)) for row in host.execute(sql, wanted)]
    except sqlite3.Error:
        return []
