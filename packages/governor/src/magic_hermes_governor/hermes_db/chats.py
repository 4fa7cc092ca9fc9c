"""Tell apart the chats that share one session id.

Hermes' API server derives the id from the first message, and its clients send the whole history
each time. So every chat that opens with "hey" has the same id, and only its messages say which
one it is.
"""

from __future__ import annotations

import re
import secrets
from collections import defaultdict
from collections.abc import Sequence

from ..journal.database import Journal
from ..journal.oversized import within_limit
from ..journal.records import fingerprint
from ..message import Message

_DERIVED = re.compile(r"api-[0-9a-f]{16}(?:~[0-9a-f]+)?")
_OF_CHAT = re.compile(r"(api-[0-9a-f]{16})[.~].+")
_CONVINCING = 2


def is_derived(session: str) -> bool:
    return bool(_DERIVED.fullmatch(session))


def another_chat(session: str) -> str:
    return f"{session}.{secrets.token_hex(4)}"


def host_session(name: str) -> str:
    """Return the id under which the host stores this chat."""
    found = _OF_CHAT.fullmatch(name)
    return found[1] if found else name


def is_resent(name: str) -> bool:
    """Tell whether a client holds this chat's history, which leaves the host no list to shorten."""
    return is_derived(host_session(name))


def continued_chat(
    journal: Journal, session: str, reader: str, messages: Sequence[Message]
) -> str | None:
    """Find the reader's chat that this list, which ends in a new prompt, continues or rewinds."""
    if len(messages) < 2:
        return None
    rows = journal.query(
        "SELECT c.id, m.fingerprint FROM conversations c"
        " JOIN branches b ON b.conversation = c.id JOIN messages m ON m.id = b.message"
        " WHERE c.id BETWEEN ?1 AND ?1 || '/' AND c.owner = ?2 AND b.ordinal > 1"
        " AND m.role != 'tool' ORDER BY c.updated DESC",
        [session, reader],
    )
    chats: dict[str, set[str]] = defaultdict(set)
    for chat, key in rows:
        chats[chat].add(key)
    seen = {fingerprint(message) for message in within_limit(messages[1:])}
    best, best_score = None, (0, 0)
    for chat, keys in chats.items():
        shared = len(keys & seen)
        undone = sum(key.startswith("user:") for key in keys - seen)
        # A like greeting is no reason to take back a chat's later turns.
        is_possible = not undone or shared >= _CONVINCING
        if is_possible and (best is None or (shared, -undone) > best_score):
            best, best_score = chat, (shared, -undone)
    return best
