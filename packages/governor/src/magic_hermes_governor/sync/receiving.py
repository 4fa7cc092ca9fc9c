"""Take in the revisions that other machines have written."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from ..errors import ToolError
from ..journal.database import Journal
from ..journal.erased import eraser_for
from ..journal.facts import SAID_BY, Edit, Fact, Facts, read_versions
from ..lessons import proposals
from ..lessons.approval import change_of
from ..memory.journal_memories import JournalMemories, Wording
from ..memory.store import CATEGORIES, PERSONAL, MemoryStore
from .file_format import Revision, UnreadableFile, read_revisions
from .folders import SharedFolder
from .sending import Lineage, Lineages

_FOR_UNKNOWN_CATEGORY = "ARCHITECTURE"
_NOTHING = Wording("", "")


class Receiver:
    """Changes the journal alone. A backend with a store of its own carries that over."""

    def __init__(
        self,
        journal: Journal,
        store: MemoryStore,
        shared: SharedFolder,
        erase: Callable[[Fact, str], None],
    ) -> None:
        """`erase` removes all wordings of a memory but the given one, from every copy."""
        self._journal, self._store, self._shared, self._erase = journal, store, shared, erase
        self._lineages, self._eraser = Lineages(journal, shared.scope), eraser_for(journal, "")
        self._needs_approval = store.host.needs_approval()
        self._proposed = {
            p.signature: p for p in proposals.read(journal, store.viewer.learning.key)
        }
        self._by_revision: defaultdict[str, set[int]] = defaultdict(set)
        self._by_text: dict[str, int] = {}
        self.changed: dict[int, Fact] = {}
        self.warnings: list[str] = []
        self.awaits_acceptance = False
        """Whether the folder has a person's word that is only an observation here."""

    def receive(self) -> None:
        self._lineages.note_changes(with_new=False)
        for memory in self._lineages.memories.values():
            self._index(memory)
        revisions = sorted(self._read(), key=lambda revision: revision.time)
        replaced = {earlier for revision in revisions for earlier in revision.replaces}
        replaced.update(*(lineage.replaces for lineage in self._lineages.of.values()))
        self._withdraw_proposals(replaced)
        for revision in revisions:
            try:
                if revision.id not in replaced and revision.id not in self._by_revision:
                    self._take(revision)
                self._honour(revision)
            except ToolError as refusal:
                self.warnings.append(f"a memory from {revision.author} is left out: {refusal}")

    def _read(self) -> Iterator[Revision]:
        """Read this machine's file too, which is ahead of a journal that was restored."""
        for path in self._shared.files():
            try:
                found = read_revisions(path)
            except UnreadableFile as reason:
                self.warnings.append(f"{path} is skipped: {reason}")
                continue
            if self._shared.is_personal and found and found[0].author != self._shared.author:
                whose = f"it is {found[0].author}'s, and you sync as {self._shared.author}"
                self.warnings.append(f"{path} is skipped: {whose}")
            else:
                yield from found

    def _take(self, revision: Revision) -> None:
        memories, lineages = self._lineages.memories, self._lineages.of
        earlier = set(revision.replaces)
        related = sorted({n for each in earlier for n in self._by_revision.get(each, ())})
        replaced = [n for n in related if earlier.intersection(lineages[n].heads)]
        for number in related:
            if set(revision.erasures).difference(lineages[number].erasures):
                is_rival = number not in replaced and memories[number].active
                spared = memories[number].content if is_rival else revision.text
                self._erase_wordings(memories[number], revision, spared)

        wording = self._wording(revision)
        same = self._by_text.get(wording.content)
        outdated = [memories[n] for n in replaced if memories[n].active]
        is_change = bool(outdated or (wording.content and not same))
        if is_change and self._needs_approval and not self._is_trusted(revision):
            self._hold(revision, wording, outdated)
            return
        with self._journal.transaction():
            target = same or (replaced[0] if replaced else None)
            for other in replaced:
                if other != target:
                    self._apply(revision, _NOTHING, other)
            if same and same not in replaced:
                old = lineages.get(same, Lineage())
                self._keep(memories[same], old._replace(heads=[*old.heads, revision.id]))
            elif target or wording.content:
                target = self._apply(revision, wording, target)
            if not (same or replaced):
                self._note_conflict(revision, target, related)
            is_erased_here = wording.content and wording.content != revision.text.strip()
            if target and is_erased_here and any(lineages[n].erasures for n in related):
                # It was reworded there before our erasure arrived, which must travel again.
                self._lineages.keep(memories[target], lineages[target]._replace(history=""))

    def _wording(self, revision: Revision) -> Wording:
        """Return what a revision says, once it has passed the guards of any other save."""
        if not revision.text or 0 < revision.until <= time.time():
            return _NOTHING
        category = PERSONAL if self._shared.is_personal else revision.category
        if not self._shared.is_personal and (category == PERSONAL or category not in CATEGORIES):
            category = _FOR_UNKNOWN_CATEGORY
        who = revision.author if revision.by_user else f"{revision.author}'s agent"
        basis = f"{SAID_BY}{who}" if self._is_trusted(revision) else f"by {who}, through sync"
        return self._store.checked(self._eraser.text(revision.text), category, basis)

    def _is_trusted(self, revision: Revision) -> bool:
        return revision.by_user and self._shared.is_accepted

    def _apply(self, revision: Revision, wording: Wording, number: int | None) -> int:
        """Make a memory, or a new one, what a revision says, and return its number."""
        kept, old = self._kept(revision), self._lineages.of.get(number or 0, Lineage())
        before = self._lineages.memories.get(number or 0)
        if before is None:
            memory = kept.add(wording, min(revision.time, time.time()))
        elif wording.content:
            memory = kept.update(before, wording)
        else:
            memory = kept.change(before._replace(active=False), time.time())
        if (memory := kept.mark(memory._replace(until=revision.until))) != before:
            self.changed[memory.id] = memory
        replaces = [*dict.fromkeys([*old.replaces, *old.heads, *revision.replaces])]
        erasures = [*dict.fromkeys([*old.erasures, *revision.erasures])]
        self._keep(memory, Lineage([revision.id], replaces, erasures, old.overruled))
        return memory.id

    def _erase_wordings(self, memory: Fact, revision: Revision, spared: str) -> None:
        self._erase(memory, spared)
        if (erased := Facts(self._journal, "memory", memory.holder).get(memory.id)) != memory:
            self.changed[memory.id] = erased
        old = self._lineages.of[memory.id]
        erasures = [*dict.fromkeys([*old.erasures, *revision.erasures])]
        self._keep(erased, old._replace(erasures=erasures))

    def _note_conflict(self, revision: Revision, number: int | None, rivals: list[int]) -> None:
        who = revision.author
        for rival in rivals:
            memory, lineage = self._lineages.memories[rival], self._lineages.of[rival]
            if number and memory.active:
                what = f"Both versions are kept: #{rival}, and #{number} from {who}"
                self.warnings.append(f"a memory was changed on two machines. {what}")
            elif number and lineage.own:
                what = f"{who} changed it meanwhile. Their version is kept as #{number}"
                self.warnings.append(f"you forgot #{rival}, but {what}")
            elif not number:
                self._keep(memory, lineage._replace(overruled=[*lineage.overruled, revision.id]))
                if memory.active and lineage.own:
                    verb = "erased" if revision.erasures else "forgot"
                    what = "you changed it meanwhile. Your version is kept"
                    self.warnings.append(f"{who} {verb} #{rival}, but {what}")

    def _honour(self, revision: Revision) -> None:
        """Make a person's word count as one, once the folder is accepted."""
        for number in self._by_revision.get(revision.id, set()).copy() if revision.by_user else ():
            memory, lineage = self._lineages.memories[number], self._lineages.of[number]
            if memory.active and not memory.is_users and revision.id in lineage.heads:
                if not self._shared.is_accepted:
                    self.awaits_acceptance = True
                else:
                    basis = self._wording(revision).basis
                    said = self._kept(revision).mark(memory._replace(basis=basis))
                    self.changed[number] = said
                    self._keep(said, lineage)

    def _hold(self, revision: Revision, wording: Wording, replaced: Sequence[Fact]) -> None:
        if revision.id not in self._proposed:
            change = change_of(wording, replaced, revision.until).to_json()
            proposals.add(self._journal, self._store.viewer.learning.key, revision.id, change)
            self.warnings.append(f"a change by {revision.author} waits for your review")

    def _withdraw_proposals(self, replaced: set[str]) -> None:
        for outdated in replaced & self._proposed.keys():
            if (proposal := self._proposed[outdated]).state == "pending":
                proposals.reword(self._journal, proposal.id, {})  # its text may have been erased
                proposals.decide(self._journal, proposal.id, "withdrawn")

    def _kept(self, revision: Revision) -> JournalMemories:
        return JournalMemories(self._journal, self._shared.scope, Edit(f"{revision.author} (sync)"))

    def _keep(self, memory: Fact, lineage: Lineage) -> None:
        before = self._lineages.memories.get(memory.id)
        if before and self._by_text.get(before.content) == memory.id:
            del self._by_text[before.content]
        versions = read_versions(self._journal, [memory])[memory.id]
        self._lineages.keep(memory, lineage.describing(memory, versions))
        self._index(memory)

    def _index(self, memory: Fact) -> None:
        lineage = self._lineages.of.get(memory.id, Lineage())
        for revision in (*lineage.heads, *lineage.replaces, *lineage.overruled):
            self._by_revision[revision].add(memory.id)
        if memory.active:
            self._by_text[memory.content] = memory.id
