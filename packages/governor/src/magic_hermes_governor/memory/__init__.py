"""Whose memories a conversation has, where they are kept, and how they are shown."""

from .changes import Change, history, recent_changes, undo
from .journal_memories import JournalMemories, journal_store
from .memory_copy import copy_of_memories, is_for_looking, mirrored_scopes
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
    "is_for_looking",
    "journal_store",
    "mirrored_scopes",
    "move_scope",
    "recent_changes",
    "scope_usage",
    "stored_scopes",
    "undo",
]
