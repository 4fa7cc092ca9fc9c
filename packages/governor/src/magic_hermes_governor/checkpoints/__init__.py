"""The checkpoint: how the work stands, as the conversation's own model last wrote it down."""

from .record import LABELS, Checkpoint, Note, discard, latest_in, save
from .viewing import (
    CheckpointLine,
    VisibleCheckpoint,
    checkpoint_lines,
    daily_checkpoints,
    latest_visible,
)

__all__ = [
    "LABELS",
    "Checkpoint",
    "CheckpointLine",
    "Note",
    "VisibleCheckpoint",
    "checkpoint_lines",
    "daily_checkpoints",
    "discard",
    "latest_in",
    "latest_visible",
    "save",
]
