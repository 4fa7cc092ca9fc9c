"""Whose memories a conversation has, where they are kept, and how they are shown."""

from .changes import Change, recent_changes
from .checkout import BindingError, binding_path, find_work_tree, read_binding, write_binding
from .commands import RECENT_DAYS, MemoryCommands
from .journal_memories import KeptInJournal
from .projects import Projects, project_key
from .prompt import memory_ids_in
from .scope import Scope, is_common_folder, resolve_scope, scope_named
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
    "Projects",
    "ReadHost",
    "Scope",
    "binding_path",
    "checked_content",
    "find_work_tree",
    "is_common_folder",
    "memory_ids_in",
    "project_key",
    "read_binding",
    "recent_changes",
    "resolve_scope",
    "scope_named",
    "write_binding",
]
