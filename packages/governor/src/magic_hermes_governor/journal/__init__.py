"""Keep: the record of every conversation of one profile."""

from . import archive, pruning
from .audience import (
    TERMINAL,
    Audience,
    Origin,
    Speaker,
    is_owner,
    participants_of,
    shared_chat,
    stored_audience,
)
from .chats import is_resent
from .database import Journal
from .fact_archive import read_facts, scopes_with_memories
from .facts import Fact, Facts, Kind, storable_fact
from .history import History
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
from .records import Entry, fingerprint, result_fingerprint
from .refs import FACT_REF, MESSAGE_REF
from .scope_usage import ScopeUsage, move_scope, scope_usage, stored_scopes
from .state import Register, Slot, read_state
from .tables import conversation_of, read_events
from .transcript import Transcript
from .upgrade import SCHEMA_VERSION
from .versions import Edit, Version
from .visibility import Visibility

__all__ = [
    "API_SERVER",
    "FACT_REF",
    "MESSAGE_REF",
    "SCHEMA_VERSION",
    "TERMINAL",
    "Audience",
    "Edit",
    "Entry",
    "Fact",
    "Facts",
    "History",
    "Journal",
    "Kind",
    "LiveJournal",
    "Origin",
    "Place",
    "Register",
    "ScopeUsage",
    "Slot",
    "Speaker",
    "Summary",
    "Transcript",
    "Version",
    "Visibility",
    "archive",
    "attended_conversations",
    "conversation_info",
    "conversation_of",
    "conversations_holding",
    "copy_of_memories",
    "fingerprint",
    "first_prompt",
    "holders_of_fact",
    "host_sessions",
    "is_for_looking",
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
    "read_state",
    "result_fingerprint",
    "scope_usage",
    "scopes_with_memories",
    "shared_chat",
    "spoken_refs",
    "storable_fact",
    "stored_audience",
    "stored_scopes",
    "was_served_by",
]
