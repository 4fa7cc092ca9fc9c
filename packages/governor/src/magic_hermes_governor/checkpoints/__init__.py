"""The checkpoint: how the work stands, as the conversation's own model last wrote it down."""

from .excerpt import Summary
from .record import LABELS, Checkpoint, Note, discard, latest_in, read, retelling, save
from .schedule import Cause, is_behind
from .viewing import VisibleCheckpoint, daily_checkpoints, latest_checkpoints, latest_visible
from .writer import CheckpointJob, CheckpointWriter, NoCheckpoint, Summaries

__all__ = [
    "LABELS",
    "Cause",
    "Checkpoint",
    "CheckpointJob",
    "CheckpointWriter",
    "NoCheckpoint",
    "Note",
    "Summaries",
    "Summary",
    "VisibleCheckpoint",
    "daily_checkpoints",
    "discard",
    "is_behind",
    "latest_checkpoints",
    "latest_in",
    "latest_visible",
    "read",
    "retelling",
    "save",
]
