"""Pick up again: what happened in a period, and a brief to go on from. Neither needs a model."""

from .brief import brief_of
from .checkout import folder_of
from .conversations import chosen_conversation
from .lines import LABELS, Day, Line, Recap, project_name
from .prose import NoSummary, summarised
from .saved import save_handoff, saved_briefs
from .sources import Sources
from .text import asked_recap, recap_lines

__all__ = [
    "LABELS",
    "Day",
    "Line",
    "NoSummary",
    "Recap",
    "Sources",
    "asked_recap",
    "brief_of",
    "chosen_conversation",
    "folder_of",
    "project_name",
    "recap_lines",
    "save_handoff",
    "saved_briefs",
    "summarised",
]
