"""Run a conversation's turns and requests on a backend. The host comes in this way only."""

from .additions import additions_of
from .backend import Backend, BackendFactory, CommandOutput, RenderInput, listed
from .context import ConversationContext, Options
from .conversation import Conversation
from .cost import cost_of, describe_total
from .embedded import EmbeddedFactory
from .marks import imitated, marks_in, refusal_of
from .pool import ConversationPool
from .recall import Recall
from .request import PreparedRequest, with_history
from .status import CAUSES, Json, dated, describe_fold, describe_status, status_of, timestamp
from .unrecorded import UnrecordedConversation

__all__ = [
    "CAUSES",
    "Backend",
    "BackendFactory",
    "CommandOutput",
    "Conversation",
    "ConversationContext",
    "ConversationPool",
    "EmbeddedFactory",
    "Json",
    "Options",
    "PreparedRequest",
    "Recall",
    "RenderInput",
    "UnrecordedConversation",
    "additions_of",
    "cost_of",
    "dated",
    "describe_fold",
    "describe_status",
    "describe_total",
    "imitated",
    "listed",
    "marks_in",
    "refusal_of",
    "status_of",
    "timestamp",
    "with_history",
]
