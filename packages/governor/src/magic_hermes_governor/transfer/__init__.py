"""Import history from Hermes, other agents and files, and export it."""

from . import archive
from .archive import read_facts, scopes_with_memories
from .documents import spool_file
from .export_format import export_lines
from .from_agents import AGENTS, find_sessions, recognise, sessions_in
from .from_files import read_unnamed
from .from_hermes import EARLIER
from .importer import ImportResult
from .placement import place
from .readers.session import ForeignSession
from .sources import Destination

__all__ = [
    "AGENTS",
    "EARLIER",
    "Destination",
    "ForeignSession",
    "ImportResult",
    "archive",
    "export_lines",
    "find_sessions",
    "place",
    "read_facts",
    "read_unnamed",
    "recognise",
    "scopes_with_memories",
    "sessions_in",
    "spool_file",
]
