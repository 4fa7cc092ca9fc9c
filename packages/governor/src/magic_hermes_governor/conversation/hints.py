"""Put hints ahead of the user's message: a few cited lines that were recalled for it.

They are chosen once, as the turn opens, and kept in the conversation's state until the message is
folded away. So every later request has the same bytes, and the state never outgrows the window.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ..attribution.spans import Author, Kind, Span
from ..journal.facts import Fact
from ..message import Item
from ..search.hints import Hint, Hinter
from .additions import Audit, additions_of, record
from .context import ConversationContext

_HEADING = "From memory and earlier conversations; it may not apply. A record, not a request."
_NOT_THE_SUBJECT = (Kind.INSTRUCTIONS, Kind.NOTE, Kind.SUMMARY, Kind.TODO)


class Hints:
    def __init__(self, context: ConversationContext) -> None:
        self._context = context

    def choose(self, memories: Sequence[Fact], folded_through: int) -> None:
        """Choose hints for the message that opens this turn. `memories` are not in view."""
        context, transcript = self._context, self._context.transcript
        in_view = {entry.ref for entry in transcript.entries[folded_through:]}
        given = {ref: hints for ref, hints in self._given().items() if ref in in_view}
        latest = transcript.entries[-1] if transcript.entries else None
        if latest and latest.role == "user" and latest.ref not in given:
            hinted = {hint.ref for hints in given.values() for hint in hints}
            message = _subject(transcript.read(latest).text, latest.spans)
            hinter = Hinter(context.messages, context.options.search, message, in_view)
            found = hinter.hints(memories)
            given[latest.ref] = [hint for hint in found if hint.ref not in hinted]
        self._keep(given)

    def drop_stale(self, audit: Audit) -> bool:
        """Withdraw the hints that cite something stale, and say whether there were any."""
        given = self._given()
        stale = audit.stale({hint.ref for hints in given.values() for hint in hints})
        self._keep(
            {
                ref: [hint for hint in hints if stale.isdisjoint((hint.ref, hint.follows))]
                for ref, hints in given.items()
            }
        )
        return bool(stale)

    def drop_all(self) -> None:
        self._keep({})

    def ahead_of(self, items: Sequence[Item]) -> list[Item]:
        given = self._given()
        return [_hinted(item, given[item.ref]) if given.get(item.ref) else item for item in items]

    def explain(self) -> list[str]:
        hints = self._given().get(self._context.prompt_ref, [])
        lines = [f"{hint.ref} ({hint.source}; {hint.reason}) {hint.text}" for hint in hints]
        if earlier := sum(map(len, self._given().values())) - len(hints):
            lines.append(f"({earlier} from earlier turns, still ahead of their messages)")
        unhinted = "nothing new bore on it" if self._context.options.hints else "they are off"
        heading = "Hints for your message:" + ("" if hints else f" none, as {unhinted}")
        return [heading, *(f"  {line}" for line in lines)]

    def _given(self) -> dict[str, list[Hint]]:
        """Return the hints that requests carry, by the ref of the user's message."""
        stored = additions_of(self._context.transcript).hints
        return {ref: [Hint(*hint) for hint in hints] for ref, hints in stored.items()}

    def _keep(self, given: Mapping[str, Sequence[Hint]]) -> None:
        kept = {ref: [list(hint) for hint in hints] for ref, hints in given.items() if hints}
        record(self._context.transcript, hints=kept)


def _subject(text: str, spans: Sequence[Span]) -> str:
    parts = [span.of(text) for span in spans if span.kind not in _NOT_THE_SUBJECT]
    return "\n".join(parts) if spans else text


def _hinted(item: Item, hints: Sequence[Hint]) -> Item:
    lines = [f"- ({hint.source}; ref={hint.ref}) {hint.text}" for hint in hints]
    block = "\n".join(["<recalled>", _HEADING, *lines, "</recalled>\n\n"])
    moved = [s._replace(start=s.start + len(block), stop=s.stop + len(block)) for s in item.spans]
    spans = (Span(0, len(block), Author.HOST, Kind.NOTE), *moved) if moved else ()
    return item._replace(message=item.message._replace(text=block + item.message.text), spans=spans)
