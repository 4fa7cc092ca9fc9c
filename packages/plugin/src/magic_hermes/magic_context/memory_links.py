"""Which memory or note of the shared store each of the journal's facts is."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from magic_hermes_governor.journal import Fact, Journal, Register
from magic_hermes_store import StoredMemory, StoreReader


class Link(NamedTuple):
    wording: str
    """The fact's when the two last agreed. If it has another, the change is yet to be carried."""
    upstream_id: int | None
    created: float = 0.0
    """Upstream's, since a store that was replaced uses the ids again."""
    former_ids: Sequence[int] = ()
    """Upstream cannot revive a memory, so one that came back has a new id."""

    def moved_to(self, upstream_id: int | None) -> Link:
        if self.upstream_id in (None, upstream_id):
            return self._replace(upstream_id=upstream_id)
        return Link(self.wording, upstream_id, 0.0, [*self.former_ids, self.upstream_id or 0])


UNLINKED = Link("", None)


class Links:
    def __init__(self, journal: Journal, holder: str) -> None:
        self.name = f"carried over {holder}"
        self._register = Register(journal, self.name)

    def read(self) -> dict[int, Link]:
        return {int(fact_id): Link(*link) for fact_id, link in self._register.read().items()}

    def write(self, fact_id: int, link: Link) -> None:
        self._register.write(str(fact_id), link)


def wording(fact: Fact) -> str:
    return fact.ref if fact.active else ""


def left_behind(
    store: StoreReader, links: Iterable[Link], present: Iterable[StoredMemory]
) -> list[StoredMemory]:
    """Linked memories in another project: upstream knows a folder without git by its path."""
    here = {row.id for row in present}
    missing = {(link.upstream_id, link.created) for link in links if link.upstream_id not in here}
    rows = (store.memory(n, archived_too=True) for n, _ in missing if n)
    return [row for row in rows if row and (row.id, row.created) in missing]
