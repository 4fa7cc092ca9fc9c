"""Keep memories and their versions, and show them to the model."""

from .changes import Change, history, recent_changes, undo
from .guards import (
    Evidence,
    HoldsCredential,
    HostMemory,
    MemoryHost,
    basis_of_rewording,
    checked_content,
    refuse_credential,
    refuse_threat,
)
from .journal_memories import (
    JournalMemories,
    Wording,
    copy_of_memories,
    is_read_only,
    mirrored_scopes,
)
from .prompt import ABOUT_OBSERVATIONS, fact_line, is_users_rule
from .scope_usage import ScopeUsage, move_scope, scope_usage, stored_scopes
from .store import CATEGORIES, PERSONAL, MemoryStore, inherited_basis, journal_store

__all__ = [
    "ABOUT_OBSERVATIONS",
    "CATEGORIES",
    "PERSONAL",
    "Change",
    "Evidence",
    "HoldsCredential",
    "HostMemory",
    "JournalMemories",
    "MemoryHost",
    "MemoryStore",
    "ScopeUsage",
    "Wording",
    "basis_of_rewording",
    "checked_content",
    "copy_of_memories",
    "fact_line",
    "history",
    "inherited_basis",
    "is_read_only",
    "is_users_rule",
    "journal_store",
    "mirrored_scopes",
    "move_scope",
    "recent_changes",
    "refuse_credential",
    "refuse_threat",
    "scope_usage",
    "stored_scopes",
    "undo",
]
