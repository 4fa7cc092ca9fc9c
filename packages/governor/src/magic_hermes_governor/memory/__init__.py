"""Whose memories a conversation has, where they are kept, and how they are shown."""

from .changes import Change, history, recent_changes, undo
from .checkout import BindingError, binding_path, find_work_tree, read_binding, write_binding
from .commands import RECENT_DAYS, MemoryCommands
from .journal_memories import JournalMemories, journal_store
from .projects import Projects, project_key
from .scope import Scope, is_common_folder, resolve_scope, scope_named
from .store import CATEGORIES, PERSONAL, HostMemory, MemoryStore, ReadHost, checked_content

__all__ = [
    "CATEGORIES",
    "PERSONAL",
    "RECENT_DAYS",
    "BindingError",
    "Change",
    "HostMemory",
    "JournalMemories",
    "MemoryCommands",
    "MemoryStore",
    "Projects",
    "ReadHost",
    "Scope",
    "binding_path",
    "checked_content",
    "find_work_tree",
    "history",
    "is_common_folder",
    "journal_store",
    "project_key",
    "read_binding",
    "recent_changes",
    "resolve_scope",
    "scope_named",
    "undo",
    "write_binding",
]
