"""Bring history in, take it out, and erase it."""

from .deletions import deleted_in_hermes, without_deleted
from .documents import MAX_FILE_BYTES, TOO_LARGE, read_text
from .errors import InvalidImport
from .export_format import Memories, conversation_line, memories_line
from .files import read_contents
from .importer import EARLIER, Importer, ImportResult
from .placement import place
from .readers.hermes import open_state_db

__all__ = [
    "EARLIER",
    "MAX_FILE_BYTES",
    "TOO_LARGE",
    "ImportResult",
    "Importer",
    "InvalidImport",
    "Memories",
    "conversation_line",
    "deleted_in_hermes",
    "memories_line",
    "open_state_db",
    "place",
    "read_contents",
    "read_text",
    "without_deleted",
]
