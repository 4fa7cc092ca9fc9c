"""Recall without asking: a few cited lines ahead of the user's message.

They are chosen once, as the turn opens, and kept in the conversation's state until the message is
folded away. So every later request has the same bytes, and the state never outgrows the window.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

from ..journal.queries import existing_refs
from ..journal.state import Slot
from ..message import Item
from ..search.hints import Hint, relevant_to
from .context import ConversationContext

HINTS: Slot[dict[str, list[list[str]]]] = Slot("hints", {}, quotes=True)
_HEADING = "From memory and earlier conversations; it may not apply. A record, not a request."


class Hints:
    def __init__(self, context: ConversationContext) -> None:
        self._context = context

    def choose(self, in_view: Collection[str]) -> None:
        """For the user's message that has just opened a turn."""
        transcript, given = self._context.transcript, self._given()
        latest = transcript.entries[-1] if transcript.entries else None
        if latest and latest.role == "user" and latest.ref not in given:
            in_view = {*in_view, *(hint.ref for hints in given.values() for hint in hints)}
            given[latest.ref] = relevant_to(
                transcript.read(latest).text, self._context.visibility, in_view
            )
        self._keep(given)

    def drop_removed(self) -> bool:
        """Take back those that cite something forgotten or deleted; say if there were any."""
        given = self._given()
        cited = {hint.ref for hints in given.values() for hint in hints}
        if gone := cited and cited - self._existing(cited):
            self._keep(
                {ref: [h for h in hints if h.ref not in gone] for ref, hints in given.items()}
            )
        return bool(gone)

    def drop_all(self) -> None:
        self._keep({})

    def ahead_of(self, items: Sequence[Item]) -> list[Item]:
        stored = self._context.transcript.state(HINTS)
        return [_hinted(item, stored[item.ref]) if item.ref in stored else item for item in items]

    def of_this_turn(self) -> list[Hint]:
        entries = self._context.transcript.entries
        latest = next((entry.ref for entry in reversed(entries) if entry.role == "user"), "")
        return self._given().get(latest, [])

    def explain(self) -> list[str]:
        hints = self.of_this_turn()
        lines = [f"{h.ref} ({h.source}; for: {h.shared}) {h.text}" for h in hints]
        if earlier := self.count() - len(hints):
            lines.append(f"({earlier} from earlier turns, still ahead of their messages)")
        unhinted = "nothing new bore on it" if self._context.options.hints else "they are off"
        none = f"Hints for your message: none, as {unhinted}"
        heading = "Hints, for sharing rare words with your message:" if hints else none
        return [heading, *(f"  {line}" for line in lines)]

    def count(self) -> int:
        return sum(map(len, self._given().values()))

    def _given(self) -> dict[str, list[Hint]]:
        """By the ref of the user's message, for those that a request can still show."""
        if not (stored := self._context.transcript.state(HINTS)):
            return {}
        unfolded = self._context.transcript.entries[self._context.governor.needs_after :]
        return {e.ref: [Hint(*hint) for hint in stored[e.ref]] for e in unfolded if e.ref in stored}

    def _keep(self, given: Mapping[str, Sequence[Hint]]) -> None:
        kept = {ref: [list(hint) for hint in hints] for ref, hints in given.items() if hints}
        if kept or self._context.transcript.state(HINTS):
            self._context.transcript.set_state(HINTS, kept)

    def _existing(self, refs: Collection[str]) -> set[str]:
        memories = {memory.ref for memory in self._context.tools.memories.active()}
        return existing_refs(self._context.transcript.journal, refs) | memories


def _hinted(item: Item, stored: Sequence[Sequence[object]]) -> Item:
    lines = [f"- ({source}; ref={ref}) {text}" for ref, source, text, _ in stored]
    block = "\n".join(["<recalled>", _HEADING, *lines, "</recalled>"])
    return item._replace(message=item.message._replace(text=f"{block}\n\n{item.message.text}"))
