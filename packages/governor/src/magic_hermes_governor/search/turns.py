"""What people said before and after a message, and what they were answered."""

from __future__ import annotations

from typing import NamedTuple

from ..attribution.spans import own_words, voice_of
from ..errors import JournalCorrupt
from ..journal.authorship import OWN_SPAN, spans_of
from ..journal.records import unpack
from ..journal.visibility import Visibility

_HAS_OWN_WORDS = f"EXISTS (SELECT 1 FROM spans WHERE spans.message = m.id AND {OWN_SPAN})"
_IS_REPLY = "m.role = 'assistant' AND m.fingerprint NOT LIKE 'call:%'"
_REACH = 400  # messages; a turn with more steps than that has left its subject
_NAME_CHARS = 60
_READ_CHARS = 20_000


class Said(NamedTuple):
    ref: str
    conversation: str
    ordinal: int
    role: str
    created: float
    text: str
    """As the caller may have it. Of a person's message, only their own words."""
    speaker: str = ""
    """The host's "[Ann] " before them, in a shared chat."""


class Turns:
    def __init__(self, visibility: Visibility) -> None:
        self._visibility = visibility

    def named(self, ref: str) -> Said | None:
        """None if it is gone, or out of the caller's sight."""
        visible, parameters = self._visibility.condition()
        places = self._visibility.journal.query(
            "SELECT b.conversation, b.ordinal FROM messages m CROSS JOIN branches b"
            f" ON b.message = m.id WHERE m.ref = ? AND {visible} LIMIT 1",
            [ref, *parameters],
        )
        return next((s for where, at in places for s in self._read(where, (at, at), "1", 1)), None)

    def people_after(self, conversation: str, ordinal: int, limit: int) -> list[Said]:
        return self._read(conversation, (ordinal + 1, ordinal + _REACH), _HAS_OWN_WORDS, limit)

    def prompt_of(self, conversation: str, ordinal: int) -> Said | None:
        """What a person had last said by then."""
        found = self._read(conversation, (ordinal - _REACH, ordinal), _HAS_OWN_WORDS, 1, "DESC")
        return next(iter(found), None)

    def reply_to(self, conversation: str, ordinal: int) -> Said | None:
        either = f"(m.role = 'user' OR {_IS_REPLY})"
        found = self._read(conversation, (ordinal + 1, ordinal + _REACH), either, 1)
        return next((said for said in found if said.role == "assistant"), None)

    def _read(
        self, conversation: str, between: tuple[int, int], wanted: str, limit: int, order: str = ""
    ) -> list[Said]:
        journal, (visible, parameters) = self._visibility.journal, self._visibility.condition()
        found = []
        for ref, ordinal, role, created, body in journal.query(
            "SELECT m.ref, b.ordinal, m.role, m.created, m.body"
            " FROM branches b CROSS JOIN messages m ON m.id = b.message"
            f" WHERE b.conversation = ? AND b.ordinal BETWEEN ? AND ? AND {wanted} AND {visible}"
            f" ORDER BY b.ordinal {order} LIMIT ?",
            [conversation, *between, *parameters, limit],
        ):
            try:
                text, speaker = unpack(body).text, ""
            except JournalCorrupt:
                if journal.repairs_itself:
                    raise
                continue  # damage costs only the message that it touches
            if role != "assistant":
                spans = spans_of(journal, ref)
                speaker = spans[0].of(text)[:_NAME_CHARS] if voice_of(spans).shared else ""
                role, text = "user", own_words(text, spans)
            shown = self._visibility.shown(text[:_READ_CHARS], conversation)
            found.append(Said(ref, conversation, ordinal, role, created, shown, speaker))
        return found
