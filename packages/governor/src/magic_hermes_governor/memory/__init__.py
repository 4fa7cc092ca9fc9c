"""Whose memories a conversation has, where they are kept, and how they are shown."""

from .changes import Change, history, recent_changes, undo
from .checkout import BindingError, binding_path, find_work_tree, read_binding, write_binding
from .commands import RECENT_DAYS, MemoryCommands
from .journal_memories import JournalMemories, journal_store
from .memory_copy import copy_of_memories, is_for_looking, was_served_by
from .projects import Projects, project_key
from .scope import Scope, is_common_folder, resolve_scope, scope_named
from .scope_usage import ScopeUsage, move_scope, scope_usage, stored_scopes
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
    "ScopeUsage",
    "binding_path",
    "checked_content",
    "copy_of_memories",
    "find_work_tree",
    "history",
    "is_common_folder",
    "is_for_looking",
    "journal_store",
    "move_scope",
    "project_key",
    "read_binding",
    "recent_changes",
    "resolve_scope",
    "scope_named",
    "scope_usage",
    "stored_scopes",
    "undo",
    "was_served_by",
    "write_binding",
]
