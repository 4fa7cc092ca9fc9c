"""The checkpoint: how the work stands, as the conversation's own model last wrote it down."""

from .excerpt import Summary
from .record import LABELS, Checkpoint, Note, discard, latest_in, retelling, save
from .viewing import (
    CheckpointLine,
    VisibleCheckpoint,
    checkpoint_lines,
    daily_checkpoints,
    latest_visible,
)
from .writer import CheckpointJob, CheckpointWriter, NoCheckpoint, Summaries

__all__ = [
    "LABELS",
    "Checkpoint",
    "CheckpointJob",
    "CheckpointLine",
    "CheckpointWriter",
    "NoCheckpoint",
    "Note",
    "Summaries",
    "Summary",
    "VisibleCheckpoint",
    "checkpoint_lines",
    "daily_checkpoints",
    "discard",
    "latest_in",
    "latest_visible",
    "retelling",
    "save",
]
