"""Define a checkpoint, and keep it in the `checkpoints` table.

A checkpoint hangs on the last message that it covers. So a fork shares it, an undo takes it back
and uncovers the one before, and pruning or exporting the message takes it along.
"""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from ..journal.database import Journal
from ..journal.records import MessageEntry
from ..journal.state import decoded
from ..text import storable

LABELS = {
    "goal": "Goal",
    "done": "Done",
    "failed": "Failed",
    "decided": "Decided",
    "instruction": "Instruction",
    "open": "Open",
    "next": "Next",
}
"""The kinds of note, in the order in which they are shown."""

_LISTED = "(SELECT value FROM json_each(?))"


class Note(NamedTuple):
    """One line of a checkpoint. An instruction is the user's words, and all else the model's."""

    kind: str
    text: str
    ref: str = ""
    """The message that an instruction quotes."""

    def __str__(self) -> str:
        return f"{LABELS[self.kind]}: {self.text}"


@dataclass(frozen=True)
class Checkpoint:
    """Its notes hold no credential that is certain, but must still be masked to be shown."""

    notes: tuple[Note, ...]
    sources: tuple[str, ...] = ()
    """The messages of other conversations that its model was shown, and may have retold."""
    spans_scopes: bool = False
    """Whether some of what it covers was said in another scope than its last message."""

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Checkpoint:
        notes = tuple(
            Note(*(storable(str(part)) for part in note))
            for note in stored["notes"]
            if note[0] in LABELS
        )
        sources = tuple(map(str, stored.get("sources", ())))
        return cls(notes, sources, bool(stored.get("spans_scopes")))

    def to_json(self) -> dict[str, Any]:
        notes = [list(note) for note in self.notes]
        return {"notes": notes, "sources": list(self.sources), "spans_scopes": self.spans_scopes}

    def of_kind(self, *kinds: str) -> list[Note]:
        return [note for note in self.notes if note.kind in kinds]


def save(db: sqlite3.Connection, ref: str, checkpoint: Checkpoint) -> None:
    """Store the checkpoint that covers a conversation through the message with this ref."""
    body = json.dumps(checkpoint.to_json())
    db.execute("INSERT OR REPLACE INTO checkpoints (ref, body) VALUES (?, ?)", [ref, body])


def read(journal: Journal, ref: str) -> Checkpoint | None:
    rows = journal.query("SELECT body FROM checkpoints WHERE ref = ?", [ref])
    return Checkpoint.from_json(decoded(rows[0][0])) if rows else None


def latest_in(journal: Journal, entries: Sequence[MessageEntry]) -> tuple[int, Checkpoint | None]:
    """Return the ordinal through which a branch is covered, and the checkpoint that covers it."""
    refs = json.dumps([entry.ref for entry in reversed(entries)])
    sql = "SELECT key, body FROM json_each(?) CROSS JOIN checkpoints ON ref = value LIMIT 1"
    for from_end, body in journal.query(sql, [refs]):
        return len(entries) - from_end, Checkpoint.from_json(decoded(body))
    return 0, None


def retelling(
    journal: Journal, refs: Collection[str], holds: Callable[[str], bool] | None
) -> set[str]:
    """Return the ref of each checkpoint that may retell one of these messages.

    `holds` picks others by their JSON. Each later checkpoint of a conversation was written from
    the one before, and so counts too. So does one whose model was shown a line of those.
    """
    rows = journal.query(
        "SELECT ref, json_extract(body, '$.sources'), CASE WHEN ? THEN body END FROM checkpoints",
        [bool(holds)],
    )
    starts = {*refs, *(ref for ref, _, body in rows if holds and holds(body))}
    shown = starts | _covering(journal, starts)
    starts |= {ref for ref, sources, _ in rows if not shown.isdisjoint(decoded(sources or "[]"))}
    return _covering(journal, starts)


def _covering(journal: Journal, starts: Collection[str]) -> set[str]:
    # This runs under the write lock, so it walks the few checkpoints and not every later message.
    anchors = "checkpoints c CROSS JOIN messages m ON m.ref = c.ref"
    reached = journal.query(
        f"SELECT c.ref FROM {anchors} CROSS JOIN branches b ON b.message = m.id"
        " CROSS JOIN (SELECT b.conversation, min(ordinal) AS first FROM messages"
        f" CROSS JOIN branches b ON message = id WHERE ref IN {_LISTED} GROUP BY 1) start"
        " ON b.conversation = start.conversation AND ordinal >= first"
        # One on an undone message has no branch that would say what it covers.
        f" UNION SELECT c.ref FROM {anchors}"
        f" WHERE m.conversation IN (SELECT conversation FROM messages WHERE ref IN {_LISTED})"
        " AND m.id NOT IN (SELECT message FROM branches WHERE message = m.id)",
        [json.dumps(list(starts))] * 2,
    )
    return {ref for (ref,) in reached}


def discard(db: sqlite3.Connection, refs: Collection[str]) -> None:
    db.execute(f"DELETE FROM checkpoints WHERE ref IN {_LISTED}", [json.dumps(list(refs))])
