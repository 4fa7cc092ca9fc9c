"""Read Hermes' state.db, and never write it."""

from .chats import is_resent
from .host_rows import read_host_rows, sessions_of

__all__ = [
    "is_resent",
    "read_host_rows",
    "sessions_of",
]
