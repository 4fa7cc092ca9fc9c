"""Store every conversation of one profile in one SQLite file."""

from .audience import PARTICIPANTS, gateway_users, participants_of, stored_audience
from .database import Journal, backup_folder, set_aside_files
from .erased import MARK
from .facts import INSISTED, SAID, Edit, Fact, Facts, Kind, Version, storable_fact
from .messages import IS_REQUEST, Messages, StoredMessage
from .patterns import is_whole
from .queries import (
    attended_conversations,
    conversation_info,
    conversations_holding,
    find_conversation,
    first_prompt,
    holders_of_fact,
    latest_conversations,
    only_match,
    prompt_before,
    refs_starting_with,
    spoken_refs,
)
from .records import MessageEntry, fingerprint, result_fingerprint
from .refs import FACT_REF, MESSAGE_REF
from .rewriting import has_residue
from .sqlite import connect_read_only, snapshot
from .state import Register, Slot, read_state
from .tables import conversation_of, read_events

__all__ = [
    "FACT_REF",
    "INSISTED",
    "IS_REQUEST",
    "MARK",
    "MESSAGE_REF",
    "PARTICIPANTS",
    "SAID",
    "Edit",
    "Fact",
    "Facts",
    "Journal",
    "Kind",
    "MessageEntry",
    "Messages",
    "Register",
    "Slot",
    "StoredMessage",
    "Version",
    "attended_conversations",
    "backup_folder",
    "connect_read_only",
    "conversation_info",
    "conversation_of",
    "conversations_holding",
    "find_conversation",
    "fingerprint",
    "first_prompt",
    "gateway_users",
    "has_residue",
    "holders_of_fact",
    "is_whole",
    "latest_conversations",
    "only_match",
    "participants_of",
    "prompt_before",
    "read_events",
    "read_state",
    "refs_starting_with",
    "result_fingerprint",
    "set_aside_files",
    "snapshot",
    "spoken_refs",
    "storable_fact",
    "stored_audience",
]
