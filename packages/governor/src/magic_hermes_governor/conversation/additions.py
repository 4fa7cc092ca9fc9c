"""Record what we add to a conversation's requests, and tell when some of it no longer holds."""

from __future__ import annotations

import hashlib
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from ..journal.facts import Fact, revised_memories
from ..journal.refs import MESSAGE_REF
from ..journal.state import Slot
from ..search.outdated import Outdated
from ..transcript.transcript import Transcript
from .context import ConversationContext

_ADDITIONS: Slot[dict[str, Any]] = Slot("additions", {})


@dataclass(frozen=True)
class Additions:
    """Each part keeps the refs of what it quotes. The field names are stored."""

    facts: dict[str, list[str]] = field(default_factory=dict)
    """The memories and notes in each system addition that a request may carry, by its hash."""
    hints: dict[str, list[list[str]]] = field(default_factory=dict)
    """The hints ahead of each message of the user's, by that message's ref."""
    brief: str = ""
    """The brief of the conversation that this one goes on from."""
    revision: float = 0.0
    """The `revision_of` the memories against which the quotations were last checked."""

    def facts_in(self, system_addition: str | None) -> list[str] | None:
        """Return the refs in a system addition, or None if an erasure has rewritten it."""
        return self.facts.get(addition_hash(system_addition))


def additions_of(transcript: Transcript) -> Additions:
    return Additions(**transcript.state(_ADDITIONS))


def record(transcript: Transcript, **changes: Any) -> None:
    """Replace the named parts of a conversation's `Additions`."""
    transcript.set_state(_ADDITIONS, vars(replace(additions_of(transcript), **changes)))


def addition_hash(system_addition: str | None) -> str:
    encoded = (system_addition or "").encode("utf-8", "surrogatepass")
    return hashlib.sha256(encoded).hexdigest()[:16]


class Audit:
    """One turn's check of the additions against the journal and the memories."""

    def __init__(self, context: ConversationContext, memories: Iterable[Fact]) -> None:
        self._transcript, self._stored = context.transcript, context.messages.for_recall
        self._current = {memory.ref for memory in memories}
        self._revision = revision_of(context)
        self.memories_changed = self._revision != additions_of(self._transcript).revision

    def stale(self, refs: Collection[str]) -> set[str]:
        """Return the refs of what was deleted, forgotten or corrected since it was quoted."""
        wanted = list(filter(MESSAGE_REF.fullmatch, refs))
        found = self._stored.named(wanted) if wanted else []
        if self.memories_changed:
            outdated = Outdated(self._stored)
            found = [message for message in found if not outdated.by(message)]
        return set(refs) - self._current - {message.ref for message in found}

    def finish(self) -> None:
        """Spare later turns the comparison with these same memories."""
        record(self._transcript, revision=self._revision)


def revision_of(context: ConversationContext) -> float:
    """Return a number that changes whenever a readable memory is reworded or forgotten."""
    revised = revised_memories(context.transcript.journal, context.viewer.readable_keys)
    return sum(revised.values())
