"""Pick up again: what happened in a period, and a brief to go on from. Neither needs a model."""

from .brief import brief_of
from .days import asked_recap
from .handoffs import chosen_conversation, handoff_folder, revise_saved, save_handoff, saved_briefs
from .lines import LABELS, Day, Line, Recap, project_name, recap_lines
from .sources import Sources, folder_of
from .summary import NoSummary, summarised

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
    "handoff_folder",
    "project_name",
    "recap_lines",
    "revise_saved",
    "save_handoff",
    "saved_briefs",
    "summarised",
]
