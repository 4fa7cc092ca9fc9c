"""Follow a project of the shared store in the journal. Upstream keeps no versions, so we do.

A link says which row of the store each of the journal's facts is. People and the model know a
memory by the journal's number and date, which therefore outlast a change of backend.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from functools import cache
from typing import NamedTuple

from magic_hermes_governor.journal import (
    Edit,
    Fact,
    Facts,
    Journal,
    Messages,
    Register,
    conversation_of,
    storable_fact,
)
from magic_hermes_governor.memory import (
    PERSONAL,
    Evidence,
    JournalMemories,
    Wording,
    basis_of_rewording,
    inherited_basis,
)
from magic_hermes_governor.viewer import Scope, Viewer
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
_DREAMT = "by the Dreamer"


class Links:
    def __init__(self, journal: Journal, holder: str) -> None:
        self.name = f"carried over {holder}"
        self._register = Register(journal, self.name)

    def read(self) -> dict[int, Link]:
        return {int(fact_id): Link(*link) for fact_id, link in self._register.read().items()}

    def write(self, fact_id: int, link: Link) -> None:
        self._register.write(str(fact_id), link)


def wording_of(fact: Fact) -> str:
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


def memories_by_row(journal: Journal, scope: str) -> dict[int, Fact]:
    """Map the store's ids, former ones included, to the memories that they stand for."""
    facts = {fact.id: fact for fact in Facts(journal, "memory", scope).all()}
    links = [(facts[n], link) for n, link in Links(journal, scope).read().items() if n in facts]
    former = {row: fact for fact, link in links for row in link.former_ids}
    return former | {link.upstream_id: fact for fact, link in links if link.upstream_id}


class Mirror:
    """Brings what others do to one project of the store into one scope of the journal."""

    def __init__(self, journal: Journal, scope: Scope, store: StoreReader, project: str) -> None:
        self._journal, self._scope, self._store, self._project = journal, scope, store, project
        self._original = journal  # a copy has no conversations
        self.links = Links(journal, scope.key)

    def writing_to(self, copy: Journal) -> Mirror:
        mirror = Mirror(copy, self._scope, self._store, self._project)
        mirror._original = self._original
        return mirror

    def is_behind(self) -> bool:
        rows = self._rows()
        return bool(self._unseen(rows) or self._lost(rows))

    def pull(self, edit: Edit | None = None, edited: Collection[int] = (), basis: str = "") -> None:
        """Give each change a version. Those to the `edited` rows are `edit`'s, on that `basis`."""
        rows = self._rows()
        if not (unseen := self._unseen(rows)) and not self._lost(rows):
            return
        dreams = self._store.dream_runs(self._project)
        # Reading a conversation takes too long for a transaction.
        bases = self._historians_bases([row for row, fact in unseen if fact is None], dreams)
        bases |= dict.fromkeys(edited, basis)
        with self._journal.transaction():
            rows = self._rows()  # another process may have pulled something newer meanwhile
            self._give_up_lost(rows)
            unseen, links = self._unseen(rows), self.links.read()
            taken = {n for n, link in links.items() if link.upstream_id}
            free = {f.content: f for f in self._kept().all() if f.id not in taken}
            facts = {}
            for row, fact in unseen:
                by = edit if row.id in edited else self._first_author(row, dreams)
                if row.active and not bases.get(row.id) and row.id not in edited:
                    bases[row.id] = self._basis_of_change(row, fact, unseen, dreams)
                facts[row.id] = fact or self._adopt(row, free, by, bases.get(row.id, ""))
            ids = {link.upstream_id: n for n, link in links.items()}
            ids |= {upstream_id: fact.id for upstream_id, fact in facts.items()}
            for row, known in unseen:
                by = edit if row.id in edited else Edit(_later_author(row.updated, dreams))
                was = facts[row.id]
                kept = was.basis if not (known and row.active) else bases.get(row.id, was.basis)
                wanted = as_memory(row, self._scope)._replace(id=was.id, basis=kept)
                fact = self._kept(by).change(wanted, row.updated, ids.get(row.superseded_by, 0))
                former = links.get(fact.id, UNLINKED).former_ids
                self.links.write(fact.id, Link(wording_of(fact), row.id, row.created, former))

    def _kept(self, edit: Edit | None = None) -> JournalMemories:
        return JournalMemories(self._journal, self._scope.key, edit)

    def _rows(self) -> list[StoredMemory]:
        links, rows = self.links.read().values(), self._store.memories(self._project)
        former = {upstream_id for link in links for upstream_id in link.former_ids}
        rows += left_behind(self._store, links, rows)
        return [row for row in rows if row.active or row.id not in former]

    def _unseen(self, rows: Sequence[StoredMemory]) -> list[tuple[StoredMemory, Fact | None]]:
        """Return the rows that are new or changed, each with its fact if it has one."""
        links, facts = self.links.read(), {fact.id: fact for fact in self._kept().all()}
        linked = {
            (link.upstream_id, link.created): (facts[n], link)
            for n, link in links.items()
            if n in facts
        }
        found: list[tuple[StoredMemory, Fact | None]] = []
        for row in rows:
            unconfirmed = linked.get((row.id, 0.0), (None, UNLINKED))
            fact, link = linked.get((row.id, row.created), unconfirmed)
            if fact is None:
                found.append((row, None))
            elif wording_of(fact) != link.wording and fact.updated >= row.updated:
                continue  # the journal's change is the later one, and will be carried over
            elif not link.created or not _agree(fact, as_memory(row, self._scope)):
                found.append((row, fact))
        return found

    def _lost(self, rows: Sequence[StoredMemory]) -> list[int]:
        """Return the facts whose rows are gone, as when the store was replaced or restored."""
        present = {(row.id, when) for row in rows for when in (row.created, 0.0)}
        linked = ((n, link) for n, link in self.links.read().items() if link.upstream_id)
        return [n for n, link in linked if (link.upstream_id, link.created) not in present]

    def _give_up_lost(self, rows: Sequence[StoredMemory]) -> None:
        """Have a new store get the memories again. From one that we know, they were deleted."""
        lost = self._lost(rows)
        if len(lost) < sum(bool(link.upstream_id) for link in self.links.read().values()):
            kept = self._kept(Edit("another agent"))
            kept.retire([fact for fact in kept.all() if fact.id in lost])
        for fact_id in lost:
            self.links.write(fact_id, UNLINKED)

    def _adopt(
        self, row: StoredMemory, free: dict[str, Fact], edit: Edit | None, basis: str
    ) -> Fact:
        """Return the fact for a new row: one with its words if that fits, or else a new one."""
        memory = as_memory(row, self._scope)
        same = free.get(storable_fact(memory.content))
        if same and (row.active or not same.active or same.updated < row.updated):
            return free.pop(same.content)
        return self._kept(edit).add(Wording(memory.content, memory.category, basis), row.created)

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

    def _basis_of_change(
        self,
        row: StoredMemory,
        was: Fact | None,
        changed: Sequence[tuple[StoredMemory, Fact | None]],
        dreams: Sequence[tuple[float, float]],
    ) -> str:
        """Keep a basis while others only tidy the words. What the Dreamer adds is its own."""
        is_dreamt = row.source_type == "dreamer" or _is_during(row.updated, dreams)
        otherwise = _DREAMT if is_dreamt else ""
        if was:
            otherwise = otherwise or (was.basis if was.is_observation else "")
            return basis_of_rewording(row.content, [was], otherwise)
        if parts := [fact for part, fact in changed if fact and part.superseded_by == row.id]:
            whole = " ".join(part.content for part in parts)
            merged = parts[0]._replace(content=whole, basis=inherited_basis(parts))
            return basis_of_rewording(row.content, [merged], otherwise)
        split = (fact for _, fact in changed if fact and is_dreamt)
        return basis_of_rewording(row.content, split, otherwise)

    def _historians_bases(
        self, rows: Sequence[StoredMemory], dreams: Sequence[tuple[float, float]]
    ) -> dict[int, str]:
        """Find what the historian's new memories rest on, if it read a conversation of ours."""

        @cache
        def evidence_of(conversation: str) -> Evidence:
            viewer = Viewer(self._scope, conversation=conversation, extent="conversation")
            return Evidence(Messages(self._original, viewer), conversation)

        edits = ((row, self._first_author(row, dreams)) for row in rows if row.active)
        return {
            row.id: evidence_of(edit.conversation).basis_of(row.content)
            for row, edit in edits
            if edit.author == "historian" and edit.conversation
        }


def _agree(fact: Fact, memory: Fact) -> bool:
    said = (memory.category, storable_fact(memory.content), memory.active)
    return (fact.category, fact.content, fact.active) == said


def _later_author(when: float, dreams: Sequence[tuple[float, float]]) -> str:
    """Name a change's author from the Dreamer's runs, as the store itself names none."""
    return "dreamer" if _is_during(when, dreams) else "dreamer or another agent"


def _is_during(when: float, runs: Sequence[tuple[float, float]]) -> bool:
    return any(start <= when <= end for start, end in runs)
