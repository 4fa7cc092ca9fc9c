"""Read Hermes' state.db, and never write it."""

from .chats import is_resent
from .deletions import deleted_in_hermes, record_deletions, without_deleted
from .places import API_SERVER, Place, place_of
from .reader import host_sessions, open_state_db, read_host_rows, read_session_ids, sessions_of

__all__ = [
    "API_SERVER",
    "Place",
    "deleted_in_hermes",
    "host_sessions",
    "is_resent",
    "open_state_db",
    "place_of",
    "read_host_rows",
    "read_session_ids",
    "record_deletions",
    "sessions_of",
    "without_deleted",
]
