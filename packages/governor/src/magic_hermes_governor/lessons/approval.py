"""Hold a model's change to memories until a person has reviewed it."""

from __future__ import annotations

from collections.abc import Sequence

from ..journal.database import Journal
from ..journal.facts import Fact
from ..memory.journal_memories import Wording
from ..memory.store import MemoryStore
from . import proposals
from .proposals import Proposal, Quotation


def change_of(wording: Wording, replaced: Sequence[Fact] = (), until: float = 0.0) -> Proposal:
    """Describe a change in which `wording` takes the place of `replaced`. Either may be empty."""
    evidence = tuple(Quotation(m.ref, "memory", m.shown) for m in replaced if m.active)
    text, category, basis = wording
    return Proposal("change", text, evidence, category, basis=basis, until=until)


def hold(journal: Journal, scope: str, proposal: Proposal) -> int:
    """Put a proposal up for review, unless it is waiting already, and return its number."""
    for row in proposals.read(journal, scope):
        if row.state == "pending" and row.signature == proposal.signature:
            return row.id
    return proposals.add(journal, scope, proposal.signature, proposal.to_json())


def apply_change(store: MemoryStore, change: Proposal) -> str:
    """Make a change that a person has accepted, and say what was done."""
    ids = [memory.id for memory in store.all() if memory.ref in change.refs]
    if not change.text:
        store.retire(ids)
        return f"Forgot {', '.join(f'#{n}' for n in ids)}."
    saved = store.save(ids, Wording(change.text, change.category, change.basis), change.until)
    return f"Remembered as #{saved.id} in {saved.holder}."
