"""One reader's proposals in one scope: which still stand, and what a person's decision does."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from pathlib import Path

from ..errors import NotFound, ToolError
from ..journal import proposals
from ..journal.database import Journal
from ..journal.facts import Fact
from ..journal.refs import MESSAGE_REF
from ..journal.versions import Edit
from ..journal.visibility import Visibility
from ..memory.store import MemoryStore, checked_content
from ..search.outdated import Outdated
from ..search.turns import Turns
from ..viewer import Viewer
from .proposal import Proposal, adds_nothing, is_much_like
from .skills import skill_names, write_skill

_NO_EFFECT = {
    "memory": "a memory says that already, or was forgotten since",
    "conflict": "this chat only reads the other memory",
    "skill": "there is a skill of that name",
}


class Lessons:
    """Whether a proposal stands is worked out at each look, so every undo reaches it."""

    def __init__(
        self,
        journal: Journal,
        viewer: Viewer,
        open_memories: Callable[[Viewer, Edit], MemoryStore],
        skills: Path,
    ) -> None:
        self.journal, self.viewer, self.key = journal, viewer, viewer.learning.key
        self._open_memories, self._skills = open_memories, skills

    @property
    def visibility(self) -> Visibility:
        """Of no conversation in particular, so that all text is masked."""
        return Visibility(self.journal, self.viewer)

    @property
    def memories(self) -> MemoryStore:
        return self._open_memories(self.viewer, Edit())

    def pending(self) -> list[Proposal]:
        return list(self._standing(self.stored("pending")))

    def stored(self, state: proposals.State) -> list[Proposal]:
        rows = proposals.read(self.journal, self.key)
        return [Proposal.from_stored(row) for row in rows if row.state == state and row.body]

    def propose(self, proposal: Proposal, superseded: Collection[int] = ()) -> Proposal | None:
        """None if it is known, or was proposed before."""
        rows = proposals.read(self.journal, self.key)
        if any(row.state == "rejected" and row.signature == proposal.signature for row in rows):
            return None
        waiting = [other for other in self.pending() if other.id not in superseded]
        # What was accepted is a memory or a skill now, and is judged as that.
        if any(map(proposal.repeats, waiting)) or any(
            map(proposal.revives, self.stored("rejected"))
        ):
            return None
        if not list(self._standing([proposal])):
            return None
        for number in superseded:
            proposals.decide(self.journal, number, "withdrawn")
        number = proposals.add(self.journal, self.key, proposal.signature, proposal.to_json())
        return replace(proposal, id=number)

    def get(self, number: int) -> Proposal:
        for proposal in self._standing([p for p in self.stored("pending") if p.id == number]):
            return proposal
        raise NotFound(f"no proposal {number} is waiting in {self.key}")

    def last_said(self, proposal: Proposal) -> float:
        """When the latest of the messages that it quotes was written."""
        said = filter(None, map(Turns(self.visibility).named, proposal.refs))
        return max((each.created for each in said), default=0)

    def accept(self, proposal: Proposal, author: str) -> str:
        """Says what was done. The effect comes first: a kill in between leaves it done, once."""
        if proposal.kind == "skill":
            done = f"Saved as {write_skill(self._skills, proposal)}."
        else:
            done = self._change_memories(proposal, author)
        proposals.decide(self.journal, proposal.id, "accepted")
        return done

    def reject(self, proposal: Proposal) -> None:
        proposals.decide(self.journal, proposal.id, "rejected")

    def edit(self, proposal: Proposal, text: str) -> Proposal:
        """It still waits. For a conflict, the text is the number of the memory to keep."""
        if proposal.kind != "conflict":
            edited = replace(proposal, text=self.visibility.shown(checked_content(text)))
        else:
            pair = {proposal.keeps, proposal.replaces}
            refs = {str(m.id): m.ref for m in self.memories.active() if m.ref in pair}
            if not (keeps := refs.get(text.strip().removeprefix("#"))):
                raise ToolError(f"name the memory to keep: {' or '.join(sorted(refs))}")
            [loser] = pair - {keeps}
            edited = replace(proposal, text="Chosen in review.", keeps=keeps, replaces=loser)
        if not list(self._standing([edited])):
            raise ToolError(f"proposal {proposal.id} is unchanged: {_NO_EFFECT[proposal.kind]}")
        proposals.reword(self.journal, proposal.id, edited.to_json())
        return edited

    def _change_memories(self, proposal: Proposal, author: str) -> str:
        quoted = (each.ref for each in proposal.evidence if MESSAGE_REF.fullmatch(each.ref))
        said = Turns(self.visibility).named(next(quoted, ""))
        edit = Edit(author, said.conversation, said.ref) if said else Edit(author)
        store = self._open_memories(self.viewer, edit)
        old = next((memory for memory in store.active() if memory.ref == proposal.replaces), None)
        if old and proposal.kind == "conflict":
            store.retire([old.id])
            return f"Forgot memory #{old.id} in {old.holder}."
        if old and (
            old.holder != self.viewer.scope.key or self.viewer.learning == self.viewer.scope
        ):
            saved = store.update(old.id, proposal.text)
            return f"Reworded memory #{saved.id} in {saved.holder}."
        personal = tuple(filter(None, [self.viewer.personal]))
        learning = replace(self.viewer, scope=self.viewer.learning, other_scopes=personal)
        saved = self._open_memories(learning, edit).write(proposal.text, proposal.category)
        return f"Remembered as #{saved.id} in {saved.holder}."

    def _standing(self, candidates: list[Proposal]) -> Iterator[Proposal]:
        if not candidates:
            return
        visibility, store = self.visibility, self.memories
        turns, outdated, memories = Turns(visibility), Outdated(visibility), store.all()
        active = {memory.ref: memory for memory in memories if memory.active}
        for proposal in candidates:
            said = [turns.named(ref) for ref in proposal.refs - active.keys()]
            if not all(each and not outdated.by(each) for each in said):
                continue
            if proposal.kind == "skill":
                stands = self.viewer.is_owner
                stands = stands and proposal.name not in skill_names(self._skills)
            elif proposal.kind == "conflict":
                stands = self.viewer.may_write(active[proposal.replaces].holder)
            else:
                latest = self.last_said(proposal)
                stands = not any(_settles(memory, proposal, latest) for memory in memories)
                stands = stands and not store.kept_by_host(proposal.text)
            if stands:
                yield proposal


def _settles(memory: Fact, proposal: Proposal, said: float) -> bool:
    """It says so already, or did until it was forgotten. Whoever says it again later means it."""
    if memory.ref == proposal.replaces:
        return memory.content == proposal.text
    if memory.active:
        return adds_nothing(proposal.text, memory.content)
    return memory.updated > said and is_much_like(memory.content, proposal.text)
