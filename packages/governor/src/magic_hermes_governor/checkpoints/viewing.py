"""Read checkpoints on a viewer's behalf: whoever may see all that one covers may see it."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from datetime import tzinfo
from itertools import islice
from typing import NamedTuple

from ..journal.messages import Messages, StoredMessage
from ..language.periods import Period, day_of
from .record import Checkpoint, Note, read

_HAS_CHECKPOINT = "m.ref IN (SELECT ref FROM checkpoints)"


class VisibleCheckpoint(NamedTuple):
    """Its notes are unmasked until they are passed through `anchor.masked`."""

    anchor: StoredMessage
    """The last message that it covers, which gives it its date and ref."""
    checkpoint: Checkpoint

    def source_of(self, note: Note) -> StoredMessage | None:
        """Return the message to cite for a note."""
        return self.anchor.source.get(note.ref) if note.ref else self.anchor


def latest_checkpoints(messages: Messages, period: Period, limit: int) -> list[VisibleCheckpoint]:
    """Return each conversation's last checkpoint within a period, newest first."""
    return _last_of_each(messages, period, lambda anchor: anchor.conversation, limit)


def latest_visible(last: StoredMessage, before: float = 0) -> VisibleCheckpoint | None:
    """Return the latest checkpoint as of this message, or the latest before a time."""
    is_earlier = f" AND m.created < {before:f}" if before else ""
    anchors = last.source.before(last, _HAS_CHECKPOINT + is_earlier)
    return _visible(anchors[0]) if anchors else None


def daily_checkpoints(
    messages: Messages, period: Period, zone: tzinfo | None, limit: int
) -> list[VisibleCheckpoint]:
    """Return the last checkpoint of each conversation on each day, newest first."""
    return _last_of_each(
        messages, period, lambda m: (m.conversation, day_of(m.created, zone)), limit
    )


def _last_of_each(
    messages: Messages, period: Period, group_of: Callable[[StoredMessage], Hashable], limit: int
) -> list[VisibleCheckpoint]:
    sql = (
        "SELECT c.ref FROM checkpoints c CROSS JOIN messages m ON m.ref = c.ref"
        " WHERE m.created >= ? AND m.created < ?"
    )
    anchors: dict[Hashable, StoredMessage] = {}
    for anchor in messages.named([ref for (ref,) in messages.journal.query(sql, [*period])]):
        anchors.setdefault(group_of(anchor), anchor)
    return list(islice(filter(None, map(_visible, anchors.values())), limit))


def _visible(anchor: StoredMessage) -> VisibleCheckpoint | None:
    viewer, checkpoint = anchor.source.viewer, read(anchor.source.journal, anchor.ref)
    sees_all = viewer.conversation == anchor.conversation or (
        viewer.extent == "everywhere" and not viewer.is_shared
    )
    if checkpoint is None or (checkpoint.spans_scopes and not sees_all):
        return None
    return VisibleCheckpoint(anchor, checkpoint)
