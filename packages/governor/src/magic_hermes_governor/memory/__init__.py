"""Whose memories a conversation has, where they are kept, and how they are shown."""

from .changes import Change, recent_changes
from .commands import RECENT_DAYS, MemoryCommands
from .journal_memories import KeptInJournal
from .prompt import memory_ids_in
from .scope import (
    BindingError,
    Scope,
    binding_path,
    find_work_tree,
    read_binding,
    resolve_scope,
    write_binding,
)
from .store import (
    CATEGORIES,
    PERSONAL,
    HostMemory,
    JournalMemories,
    MemoryStore,
    ReadHost,
    checked_content,
)

__all__ = [
    "CATEGORIES",
    "PERSONAL",
    "RECENT_DAYS",
    "BindingError",
    "Change",
    "HostMemory",
    "JournalMemories",
    "KeptInJournal",
    "MemoryCommands",
    "MemoryStore",
    "ReadHost",
    "Scope",
    "binding_path",
    "checked_content",
    "find_work_tree",
    "memory_ids_in",
    "read_binding",
    "recent_changes",
    "resolve_scope",
    "write_binding",
]
