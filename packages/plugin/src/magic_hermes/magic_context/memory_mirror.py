"""Follow a project of the shared store in the journal. Upstream keeps no versions, so we do.

A link says which row of the store each of the journal's facts is. The mirror is also what the
embedded backend has when Magic Context is left.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from contextlib import closing
from typing import NamedTuple

from magic_hermes_governor.journal import (
    Edit,
    Fact,
    Journal,
    Register,
    Version,
    conversation_of,
    storable_fact,
)
from magic_hermes_governor.memory import PERSONAL, JournalMemories, copy_of_memories
from magic_hermes_governor.viewer import Scope
from magic_hermes_store import StoredMemory, StoreReader

from .identity import possible_conversations
from .memory_writer import REVIVAL_MARK, SHELL_SESSION


class Link(NamedTuple):
    wording: str
    """The fact's ref when the two last agreed. If it differs, a change is yet to be carried."""
    upstream_id: int | None
    created: float = 0.0
    """When the row was created, since a store that was replaced uses the ids again."""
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
    """Return the linked rows that stayed with another project, as when a folder has moved."""
    here = {row.id for row in present}
    missing = {(link.upstream_id, link.created) for link in links if link.upstream_id not in here}
    rows = (store.memory(n, archived_too=True) for n, _ in missing if n)
    return [row for row in rows if row and (row.id, row.created) in missing]


def as_memory(row: StoredMemory, scope: Scope) -> Fact:
    category = PERSONAL if scope.key.kind == "personal" else row.category
    content = row.content.rstrip(REVIVAL_MARK)
    return Fact(row.id, "memory", category, content, row.active, row.updated, scope.key)


class Mirror:
    def __init__(
        self,
        journal: Journal,
        scope: Scope,
        store: StoreReader,
        project: str,
        copy_of: Journal | None = None,
    ) -> None:
        self._journal, self._scope, self._store, self._project = journal, scope, store, project
        self._original = copy_of or journal  # a copy has no conversations
        self._links = Links(journal, scope.key)
        self._read: list[StoredMemory] | None = None

    def memories(self) -> list[Fact]:
        """Return the memories under the store's ids, as of the first look or the last pull."""
        return [as_memory(row, self._scope) for row in self._rows(self._links.read())]

    def versions(self) -> dict[int, list[Version]]:
        """Return the versions under the store's ids, with changes that are yet to be pulled."""
        if not self._unseen():
            return self._versions()
        with closing(self.pulled_copy()) as copy:
            return Mirror(copy, self._scope, self._store, self._project)._versions()

    def pulled_copy(self) -> Journal:
        copy = copy_of_memories(self._journal, self._scope.key, self._links.name)
        Mirror(copy, self._scope, self._store, self._project, copy_of=self._original).pull()
        return copy

    def pull(self, edit: Edit | None = None, edited: Collection[int] = ()) -> None:
        """Give each change a version. Those to the `edited` ids were made by `edit`."""
        self._read = None
        if not self._unseen():
            return
        dreams = self._store.dream_runs(self._project)
        with self._journal.transaction():
            self._read = None  # another process may have pulled something newer meanwhile
            unseen, links = self._unseen(), self._links.read()
            taken = self._upstream_ids().keys() | {fact.id for _, fact in unseen if fact}
            free = {f.content: f for f in self._kept().all() if f.id not in taken}
            facts = {}
            for row, fact in unseen:
                by = edit if row.id in edited else self._first_author(row, dreams)
                facts[row.id] = fact or self._adopt(row, free, by)
            ids = {link.upstream_id: n for n, link in links.items()}
            ids |= {upstream_id: fact.id for upstream_id, fact in facts.items()}
            for row, _ in unseen:
                by = edit if row.id in edited else Edit(_later_author(row.updated, dreams))
                wanted = as_memory(row, self._scope)._replace(id=facts[row.id].id)
                fact = self._kept(by).change(wanted, row.updated, ids.get(row.superseded_by, 0))
                former = links.get(fact.id, UNLINKED).former_ids
                self._links.write(fact.id, Link(wording(fact), row.id, row.created, former))

    def relink(self, old_id: int, new_id: int) -> None:
        """Have a memory go on under a new id of the store's, and keep its history."""
        links = self._links.read()
        if all(link.upstream_id != new_id for link in links.values()):
            for fact_id, link in links.items():
                if link.upstream_id == old_id:
                    self._links.write(fact_id, link.moved_to(new_id))

    def _kept(self, edit: Edit | None = None) -> JournalMemories:
        return JournalMemories(self._journal, self._scope.key, edit)

    def _rows(self, links: dict[int, Link]) -> list[StoredMemory]:
        former = {upstream_id for link in links.values() for upstream_id in link.former_ids}
        if self._read is None:
            rows = self._store.memories(self._project)
            self._read = rows + left_behind(self._store, links.values(), rows)
        return [row for row in self._read if row.active or row.id not in former]

    def _unseen(self) -> list[tuple[StoredMemory, Fact | None]]:
        """Return the rows that are new or changed, each with its fact if it has one."""
        links, facts = self._links.read(), {fact.id: fact for fact in self._kept().all()}
        linked = {
            (link.upstream_id, link.created): (facts[n], link)
            for n, link in links.items()
            if n in facts
        }
        found: list[tuple[StoredMemory, Fact | None]] = []
        for row in self._rows(links):
            unconfirmed = linked.get((row.id, 0.0), (None, UNLINKED))
            fact, link = linked.get((row.id, row.created), unconfirmed)
            if fact is None:
                found.append((row, None))
            elif wording(fact) != link.wording and fact.updated >= row.updated:
                continue  # the journal's change is the later one, and will be carried over
            elif not link.created or not _agree(fact, as_memory(row, self._scope)):
                found.append((row, fact))
        return found

    def _adopt(self, row: StoredMemory, free: dict[str, Fact], edit: Edit | None) -> Fact:
        """Return the fact for a new row: one with its words if that fits, or else a new one."""
        memory = as_memory(row, self._scope)
        same = free.get(storable_fact(memory.content))
        if same and (row.active or not same.active or same.updated < row.updated):
            return free.pop(same.content)
        return self._kept(edit).add(memory.content, memory.category, row.created)

    def _first_author(self, row: StoredMemory, dreams: Sequence[tuple[float, float]]) -> Edit:
        names = possible_conversations(row.source_session)
        ours = next(filter(None, (conversation_of(self._original, name) for name in names)), "")
        if row.source_type in ("historian", "dreamer"):
            return Edit(row.source_type, ours)
        if row.source_session == SHELL_SESSION:
            return Edit("user")
        if ours:
            return Edit("assistant", ours)
        return Edit("dreamer" if _is_during(row.created, dreams) else "another agent")

    def _upstream_ids(self) -> dict[int, int]:
        """Map each fact to its row's id, if the store still has that row."""
        links = self._links.read()
        born = {row.id: row.created for row in self._rows(links)}
        return {
            fact_id: link.upstream_id
            for fact_id, link in links.items()
            if link.upstream_id in born and link.created in (0.0, born[link.upstream_id])
        }

    def _versions(self) -> dict[int, list[Version]]:
        ids = self._upstream_ids()
        return {
            ids[n]: [v._replace(fact=ids[n], merged_into=ids.get(v.merged_into, 0)) for v in each]
            for n, each in self._kept().versions().items()
            if n in ids
        }


def _agree(fact: Fact, memory: Fact) -> bool:
    if (fact.category, fact.active) != (memory.category, memory.active):
        return False
    return fact.content == memory.content or fact.content == storable_fact(memory.content)


def _later_author(when: float, dreams: Sequence[tuple[float, float]]) -> str:
    """Name a change's author from the Dreamer's runs, as the store itself names none."""
    return "dreamer" if _is_during(when, dreams) else "dreamer or another agent"


def _is_during(when: float, runs: Sequence[tuple[float, float]]) -> bool:
    return any(start <= when <= end for start, end in runs)
