"""Which conversation to hand over, and those that it went on from."""

from __future__ import annotations

from typing import Any

from ..errors import NotFound
from ..journal.rows import IS_ATTENDED, IS_PROMPT, Rows
from ..journal.state import Slot, read_state
from ..journal.tables import conversation_of
from ..journal.visibility import Visibility
from ..language.periods import ALL_TIME
from .requests import asks_nothing, words_in

CONTINUES: Slot[dict[str, Any]] = Slot("continues", {})
"""The conversation that this one goes on from, and for whom its brief was made."""

_PROMPTS_READ = 200
_GREETING_MESSAGES = 2
_LONGEST_CHAIN = 8


def chosen_conversation(visibility: Visibility, session: str = "") -> str:
    """The one with that session id, or the latest in which a person did more than say hello."""
    rows = Rows(visibility)
    if session:
        named = conversation_of(visibility.journal, session) if session.isprintable() else None
        if named and rows.of_conversation(named, 1):
            return named
        raise NotFound(f"there is no session {session!r:.80} in this project")
    for row in rows.during(ALL_TIME, f"{IS_PROMPT} AND {IS_ATTENDED}", _PROMPTS_READ):
        messages = rows.of_conversation(row.conversation, _GREETING_MESSAGES + 1)
        if len(messages) > _GREETING_MESSAGES or not asks_nothing(words_in(rows, row)):
            return row.conversation
    raise NotFound("there is no earlier work in this project")


def chain_to(visibility: Visibility, conversation: str) -> list[str]:
    """Oldest first. What the user said two handoffs ago still holds."""
    chain = [conversation]
    while len(chain) < _LONGEST_CHAIN:
        earlier = read_state(visibility.journal, chain[0], CONTINUES).get("source")
        if not earlier or earlier in chain:
            break
        chain.insert(0, earlier)
    return chain
