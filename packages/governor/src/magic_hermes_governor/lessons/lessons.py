"""Keep one reader's proposals in one scope, and carry out a person's decisions on them."""

from __future__ import annotations

import json
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from pathlib import Path

from ..errors import ToolError
from ..files import replace_file
from ..journal.database import Journal
from ..journal.facts import SAID, Edit, Fact
from ..journal.messages import Messages
from ..journal.refs import MESSAGE_REF
from ..memory.guards import checked_content, refuse_credential
from ..memory.store import MemoryStore
from ..search.outdated import Outdated
from ..viewer import Viewer
from . import proposals
from .approval import apply_change
from .proposals import Proposal, adds_nothing, is_much_like

_NO_EFFECT = {
    "memory": "a memory says that already, or was forgotten since",
    "conflict": "this chat only reads the other memory",
    "skill": "there is a skill of that name",
}


class Lessons:
    """Works out at each look whether a proposal stands, so that every undo reaches it."""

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
    def messages(self) -> Messages:
        """Look from outside any conversation, so that all text is masked."""
        return Messages(self.journal, self.viewer)

    @property
    def memories(self) -> MemoryStore:
        return self._open_memories(self.viewer, Edit())

    def pending(self) -> list[Proposal]:
        return list(self._standing(self.stored("pending")))

    def stored(self, state: proposals.State) -> list[Proposal]:
        rows = proposals.read(self.journal, self.key)
        return [Proposal.from_stored(row) for row in rows if row.state == state and row.body]

    def propose(self, proposal: Proposal, superseded: Collection[int] = ()) -> Proposal | None:
        """Store the proposal. Return None if it is known, or was proposed before."""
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

    def last_said(self, proposal: Proposal) -> float:
        """Return when the latest of the messages that it quotes was written."""
        said = filter(None, map(self.messages.get, proposal.refs))
        return max((each.created for each in said), default=0)

    def accept(self, proposal: Proposal, author: str) -> str:
        """Apply the proposal and say what was done. A kill halfway leaves it done, once."""
        if proposal.kind == "skill":
            done = f"Saved as {write_skill(self._skills, proposal)}."
        elif proposal.kind == "change":
            done = apply_change(self._open_memories(self.viewer, Edit(author)), proposal)
        else:
            done = self._change_memories(proposal, author)
        proposals.decide(self.journal, proposal.id, "accepted")
        return done

    def reject(self, proposal: Proposal) -> None:
        proposals.decide(self.journal, proposal.id, "rejected")

    def edit(self, proposal: Proposal, text: str) -> Proposal:
        """Reword a waiting proposal. For a conflict, the text numbers the memory to keep."""
        if proposal.kind != "conflict":
            edited = replace(proposal, text=checked_content(text), basis=SAID)
            refuse_credential(edited.text)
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
        said = self.messages.get(next(quoted, ""))
        edit = Edit(author, said.conversation, said.ref) if said else Edit(author)
        store, basis = self._open_memories(self.viewer, edit), proposal.basis or SAID
        old = next((memory for memory in store.active() if memory.ref == proposal.replaces), None)
        if old and proposal.kind == "conflict":
            store.retire([old.id])
            return f"Forgot memory #{old.id} in {old.holder}."
        if old and (
            old.holder != self.viewer.scope.key or self.viewer.learning == self.viewer.scope
        ):
            saved = store.update(old.id, proposal.text, basis=basis)
            return f"Reworded memory #{saved.id} in {saved.holder}."
        personal = tuple(filter(None, [self.viewer.personal]))
        learning = replace(self.viewer, scope=self.viewer.learning, other_scopes=personal)
        saved = self._open_memories(learning, edit).write(proposal.text, proposal.category, basis)
        return f"Remembered as #{saved.id} in {saved.holder}."

    def _standing(self, candidates: list[Proposal]) -> Iterator[Proposal]:
        if not candidates:
            return
        messages, store = self.messages, self.memories
        outdated, memories = Outdated(messages), store.all()
        active = {memory.ref: memory for memory in memories if memory.active}
        for proposal in candidates:
            said = [messages.get(ref) for ref in proposal.refs - active.keys()]
            if not all(each and not outdated.by(each) for each in said):
                continue
            if proposal.kind == "skill":
                stands = self.viewer.is_owner
                stands = stands and proposal.name not in skill_names(self._skills)
            elif proposal.kind == "change":
                stands = True
            elif proposal.kind == "conflict":
                stands = self.viewer.may_write(active[proposal.replaces].holder)
            else:
                latest = self.last_said(proposal)
                stands = not any(_settles(memory, proposal, latest) for memory in memories)
                stands = stands and not store.kept_by_host(proposal.text)
            if stands:
                yield proposal


def _settles(memory: Fact, proposal: Proposal, said: float) -> bool:
    """Tell whether the memory says so already, or did and was forgotten after it was said."""
    if memory.ref == proposal.replaces:
        return memory.content == proposal.text
    if memory.active:
        return adds_nothing(proposal.text, memory.content)
    return memory.updated > said and is_much_like(memory.content, proposal.text)


_FILE = "SKILL.md"


def skill_names(skills: Path) -> set[str]:
    """List the host's skills, some of which are sorted into category folders."""
    return {path.parent.name for depth in ("*", "*/*") for path in skills.glob(f"{depth}/{_FILE}")}


def write_skill(skills: Path, proposal: Proposal) -> Path:
    """Save a skill without its evidence, as everyone who talks to the profile can see it."""
    if "!`" in proposal.text:
        raise ToolError("Hermes may run what follows !` each time it loads a skill; edit that out")
    fields = {"name": proposal.name, "description": proposal.description}
    # A JSON string is a YAML one.
    head = [f"{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in fields.items()]
    path = skills / proposal.name / _FILE
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    replace_file(path, ["\n".join(["---", *head, "---", "", proposal.text, ""]).encode()])
    return path
