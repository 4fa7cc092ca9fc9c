"""Work out who can read a conversation from the place that the host names for it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from ..text import storable
from ..viewer import TERMINAL, Origin, Reader

API_SERVER = "api_server"
UNKNOWN_API_CALLERS = "api:unknown"
"""The reader of an API session in Hermes' store, which has no record of who called.

No session key gives a caller this name.
"""

_PRIVATE_CHAT_TYPES = ("dm", "direct", "private")
# These have one caller and no chat. A webhook's "user" is its route, and its chat is one delivery.
_CHATLESS_PLATFORMS = (API_SERVER, "api", "webhook", "msgraph_webhook", "tui", "desktop")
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
        """Name the sender, or return "" for an anonymous admin or the gateway itself."""
        is_someone = self.user and not self.user.startswith("system:")
        return storable(f"{self.platform}:{self.user}") if is_someone else ""

    @property
    def is_messaging(self) -> bool:
        return self.platform not in _CHATLESS_PLATFORMS

    @property
    def is_shared(self) -> bool:
        """Tell whether others may read along. They may in any chat that is not known as direct."""
        # Hermes files Slack's group messages under "dm". A one-to-one channel starts with D.
        is_slack_group = self.platform == "slack" and self.chat.startswith(("C", "G"))
        return self.is_messaging and (is_slack_group or self.chat_type not in _PRIVATE_CHAT_TYPES)

    @property
    def chat_reader(self) -> Reader:
        return Reader.chat(self.platform, self.chat)

    @property
    def reader(self) -> Reader:
        """Return who reads here. A chat with no sender is shared, and gets nothing private."""
        return self.chat_reader if self.is_shared or not self.person else Reader(self.person)


def place_of(session: Mapping[str, Any]) -> Place | None:
    """Return the place of a row of Hermes' `sessions`, or None if no gateway brought it."""
    session_id, source, user, chat, chat_type, key = (str(session.get(c) or "") for c in _COLUMNS)
    if source == API_SERVER:
        return Place(*UNKNOWN_API_CALLERS.split(":"))
    if not source or not (user or key):
        return None
    # Older rows have only the key: agent:PROFILE:PLATFORM:TYPE:CHAT...
    keyed_type, keyed_chat = [*key.split(":")[3:5], "", ""][:2]
    return Place(source, user, chat or keyed_chat or session_id, chat_type or keyed_type)


def audience_of(session: Mapping[str, Any]) -> tuple[Origin, Reader]:
    """Return the origin and the reader of such a row. A delegated task has its parent's reader."""
    if place := place_of(session):
        return place.reader.origin, place.reader
    return _UNATTENDED.get(str(session.get("source")), "terminal"), TERMINAL
