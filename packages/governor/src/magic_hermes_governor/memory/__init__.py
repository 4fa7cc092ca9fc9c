"""Keep memories and their versions, and show them to the model."""

from .changes import Change, history, recent_changes, undo
from .journal_memories import (
    JournalMemories,
    copy_of_memories,
    is_read_only,
    journal_store,
    mirrored_scopes,
)
from .prompt import fact_line
from .scope_usage import ScopeUsage, move_scope, scope_usage, stored_scopes
from .store import CATEGORIES, PERSONAL, HostMemory, MemoryStore, ReadHost, checked_content

__all__ = [
    "CATEGORIES",
    "PERSONAL",
    "Change",
    "HostMemory",
    "JournalMemories",
    "MemoryStore",
    "ReadHost",
    "ScopeUsage",
    "checked_content",
    "copy_of_memories",
    "fact_line",
    "history",
    "is_read_only",
    "journal_store",
    "mirrored_scopes",
    "move_scope",
    "recent_changes",
    "scope_usage",
    "stored_scopes",
    "undo",
]
