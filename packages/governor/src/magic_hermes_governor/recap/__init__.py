"""Pick up again: what happened in a period, and a brief to go on from. Neither needs a model."""

from .brief import LATEST, STOOD, brief_of
from .days import asked_recap
from .handoffs import chosen_conversation, handoff_folder, revise_saved, save_handoff, saved_briefs
from .lines import (
    LABELS,
    NOTES_REMARK,
    Day,
    Line,
    Recap,
    cited,
    day_title,
    project_name,
    recap_lines,
    recap_text,
)
from .sources import Sources, folder_of
from .standing import checkpoint_of
from .summary import NoSummary, summarised

__all__ = [
    "LABELS",
    "LATEST",
    "NOTES_REMARK",
    "STOOD",
    "Day",
    "Line",
    "NoSummary",
    "Recap",
    "Sources",
    "asked_recap",
    "brief_of",
    "checkpoint_of",
    "chosen_conversation",
    "cited",
    "day_title",
    "folder_of",
    "handoff_folder",
    "project_name",
    "recap_lines",
    "recap_text",
    "revise_saved",
    "save_handoff",
    "saved_briefs",
    "summarised",
]
