"""List the changes that were made to memories, and undo them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, NamedTuple

from ..errors import NotFound, ToolError
from ..journal.facts import Fact, Version
from .store import MemoryStore

Action = Literal["saved", "changed", "merged", "forgotten", "restored"]


class Change(NamedTuple):
    before: Version | None
    after: Version

    @property
    def name(self) -> str:
        """Name the change as a person types it to undo it, such as 12.3."""
        return f"{self.after.fact}.{self.after.number}"

    @property
    def action(self) -> Action:
        if self.before is None:
            return "saved"
        if not self.after.active:
            return "merged" if self.after.merged_into else "forgotten"
        return "changed" if self.before.active else "restored"


def history(store: MemoryStore, memory_id: int) -> list[Change]:
    """Return the changes to one memory, oldest first."""
    return _changes(store.versions()[store.get(memory_id).id])


def recent_changes(store: MemoryStore, since: float = 0.0) -> list[Change]:
    """Return the changes to all memories since that time, oldest first."""
    found = (change for versions in store.versions().values() for change in _changes(versions))
    recent = [change for change in found if change.after.created >= since]
    return sorted(recent, key=lambda change: (change.after.created, change.after[:2]))


def undo(store: MemoryStore, memory_id: int, number: int | None = None) -> list[Fact]:
    """Put a memory back as it was before that change, or its last, and return those touched.

    Undoing is a change like any other, so it can be undone too.
    """
    changes, present = history(store, memory_id), store.get(memory_id)
    if number is not None and not 0 < number <= len(changes):
        raise NotFound(f"memory {memory_id} has versions 1 to {len(changes)}")
    before = changes[(number or 0) - 1].before
    if before and before.active and not before.describes(present):
        return [store.restore(before)]
    if (before and before.active) or not present.active:
        raise ToolError(f"memory {memory_id} is already as it was before that change")
    latest = (versions[-1] for versions in store.versions().values())
    parts = sorted(version for version in latest if version.merged_into == memory_id)
    restored = [store.restore(part) for part in parts]
    store.retire([memory_id])
    return [store.get(memory_id), *restored]


def _changes(versions: Sequence[Version]) -> list[Change]:
    return [Change(*pair) for pair in zip([None, *versions], versions, strict=False)]
