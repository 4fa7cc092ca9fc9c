"""Whose memories a conversation has, where they are kept, and how they are shown."""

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
from .store import CATEGORIES, MAX_FACT_CHARS, JournalMemories, MemoryStore

__all__ = [
    "CATEGORIES",
    "MAX_FACT_CHARS",
    "BindingError",
    "JournalMemories",
    "MemoryStore",
    "Scope",
    "binding_path",
    "find_work_tree",
    "memory_ids_in",
    "read_binding",
    "resolve_scope",
    "write_binding",
]
