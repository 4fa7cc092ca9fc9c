"""Keep: the record of every conversation of one profile."""

from . import archive, pruning
from .audience import Audience, Origin
from .chats import is_resent
from .database import Journal
from .facts import Fact, Facts, Kind
from .history import History
from .live import LiveJournal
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
from .state import Register, Slot, read_state
from .tables import conversation_of, read_events
from .transcript import Transcript
from .upgrade import SCHEMA_VERSION
from .visibility import Visibility

__all__ = [
    "FACT_REF",
    "MESSAGE_REF",
    "SCHEMA_VERSION",
    "Audience",
    "Entry",
    "Fact",
    "Facts",
    "History",
    "Journal",
    "Kind",
    "LiveJournal",
    "Origin",
    "Register",
    "Slot",
    "Summary",
    "Transcript",
    "Visibility",
    "archive",
    "attended_conversations",
    "conversation_info",
    "conversation_of",
    "conversations_holding",
    "fingerprint",
    "first_prompt",
    "holders_of_fact",
    "is_resent",
    "latest_conversations",
    "prompt_before",
    "pruning",
    "read_events",
    "read_state",
    "result_fingerprint",
    "spoken_refs",
]
