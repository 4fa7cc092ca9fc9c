"""Keep: the record of every conversation of one profile."""

from . import archive, erasure, pruning
from .audience import (
    TERMINAL,
    Audience,
    Origin,
    Speaker,
    gateway_users,
    is_owner,
    participants_of,
    shared_chat,
    stored_audience,
)
from .chats import is_resent
from .database import Journal, backup_folder, set_aside_files
from .erased import MARK
from .erasure import Copy, Reach
from .fact_archive import read_facts, scopes_with_memories
from .facts import Fact, Facts, Kind, storable_fact
from .history import History
from .host_rows import read_host_rows, sessions_of
from .live import LiveJournal
from .memory_copy import copy_of_memories, is_for_looking, was_served_by
from .places import API_SERVER, Place, host_sessions, place_of
from .pruning import Summary
from .queries import (
    attended_conversations,
    conversation_info,
    conversations_holding,
    first_prompt,
    holders_of_fact,
    latest_conversations,
    prompt_before,
    spoken_refs,
)
from .quotations import cites
from .records import Entry, fingerprint, result_fingerprint
from .refs import FACT_REF, MESSAGE_REF
from .repair import examine, repair_file
from .salvage import is_journal, salvaged
from .scope_usage import ScopeUsage, move_scope, scope_usage, stored_scopes
from .sqlite import snapshot
from .state import Register, Slot, read_state
from .tables import conversation_of, read_events
from .target import LEAST_CHARS, Target
from .transcript import Parent, Transcript
from .versions import Edit, Version
from .visibility import Visibility

__all__ = [
    "API_SERVER",
    "FACT_REF",
    "LEAST_CHARS",
    "MARK",
    "MESSAGE_REF",
    "TERMINAL",
    "Audience",
    "Copy",
    "Edit",
    "Entry",
    "Fact",
    "Facts",
    "History",
    "Journal",
    "Kind",
    "LiveJournal",
    "Origin",
    "Parent",
    "Place",
    "Reach",
    "Register",
    "ScopeUsage",
    "Slot",
    "Speaker",
    "Summary",
    "Target",
    "Transcript",
    "Version",
    "Visibility",
    "archive",
    "attended_conversations",
    "backup_folder",
    "cites",
    "conversation_info",
    "conversation_of",
    "conversations_holding",
    "copy_of_memories",
    "erasure",
    "examine",
    "fingerprint",
    "first_prompt",
    "gateway_users",
    "holders_of_fact",
    "host_sessions",
    "is_for_looking",
    "is_journal",
    "is_owner",
    "is_resent",
    "latest_conversations",
    "move_scope",
    "participants_of",
    "place_of",
    "prompt_before",
    "pruning",
    "read_events",
    "read_facts",
    "read_host_rows",
    "read_state",
    "repair_file",
    "result_fingerprint",
    "salvaged",
    "scope_usage",
    "scopes_with_memories",
    "sessions_of",
    "set_aside_files",
    "shared_chat",
    "snapshot",
    "spoken_refs",
    "storable_fact",
    "stored_audience",
    "stored_scopes",
    "was_served_by",
]
