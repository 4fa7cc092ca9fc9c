"""Bring history in, take it out, and erase it."""

from ..hermes_db.reader import open_state_db, read_session_ids
from . import archive
from .deletions import deleted_in_hermes, record_deletions, without_deleted
from .errors import InvalidImport
from .export_format import Memories, conversation_line, memories_line
from .fact_archive import read_facts, scopes_with_memories
from .files import read_contents, read_unnamed
from .from_agents import AGENTS, find_sessions, import_sessions, recognise, sessions_in
from .from_hermes import EARLIER, import_database
from .from_journal import import_journal
from .importer import Importer, ImportResult
from .placement import Place, place
from .readers.session import Session
from .spool import spool_file

__all__ = [
    "AGENTS",
    "EARLIER",
    "ImportResult",
    "Importer",
    "InvalidImport",
    "Memories",
    "Place",
    "Session",
    "archive",
    "conversation_line",
    "deleted_in_hermes",
    "find_sessions",
    "import_database",
    "import_journal",
    "import_sessions",
    "memories_line",
    "open_state_db",
    "place",
    "read_contents",
    "read_facts",
    "read_session_ids",
    "read_unnamed",
    "recognise",
    "record_deletions",
    "scopes_with_memories",
    "sessions_in",
    "spool_file",
    "without_deleted",
]
