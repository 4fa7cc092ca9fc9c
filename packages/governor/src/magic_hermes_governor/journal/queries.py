"""Answer questions about conversations without loading their transcripts."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import islice
from typing import NamedTuple

from ..errors import NotFound
from .database import Journal
from .records import unpack
from .refs import MESSAGE_REF_START
from .state import DELEGATED_BY

_MATCHES_NAMED = 5
_LAST_MESSAGE = "FROM branches WHERE conversation = c.id ORDER BY ordinal DESC LIMIT 1"
_CONVERSATIONS = f"""
    SELECT c.id, owner, created, updated, coalesce((SELECT ordinal {_LAST_MESSAGE}), 0),
        coalesce((SELECT scope FROM messages WHERE id = (SELECT message {_LAST_MESSAGE})), ''),
        (SELECT json_extract(value, '$') FROM state
            WHERE conversation = c.id AND name = '{DELEGATED_BY.key}') AS parent
    FROM conversations c
"""


class ConversationInfo(NamedTuple):
    id: str
    owner: str
    created: float
    updated: float
    messages: int
    scope: str
    """That of its latest message."""
    delegated_by: str | None


def conversation_info(journal: Journal, conversation: str) -> ConversationInfo | None:
    return next(iter(_conversations(journal, "WHERE c.id = ?", conversation)), None)


def latest_conversations(
    journal: Journal, limit: int = -1, *, with_delegated: bool = True
) -> list[ConversationInfo]:
    clause = "WHERE ? OR parent IS NULL ORDER BY updated DESC LIMIT ?"
    return _conversations(journal, clause, with_delegated, limit)


def attended_conversations(journal: Journal, owner: str, scope: str) -> list[ConversationInfo]:
    """Return a reader's conversations in a scope, apart from cron jobs and delegated tasks."""
    clause = (
        "WHERE owner = ? AND c.id IN (SELECT conversation FROM messages WHERE scope = ?)"
        " AND parent IS NULL AND c.id NOT GLOB 'cron_*'"
    )
    return _conversations(journal, clause, owner, scope)


def first_prompt(journal: Journal, conversation: str) -> str:
    return _prompt(journal, conversation, "ORDER BY ordinal")


def prompt_before(journal: Journal, conversation: str, ordinal: int) -> str:
    return _prompt(journal, conversation, "AND ordinal <= ? ORDER BY ordinal DESC", ordinal)


def spoken_refs(journal: Journal, conversation: str, scope: str) -> set[str]:
    """Return the refs of what was said in this conversation and scope, and not inherited."""
    sql = "SELECT ref FROM messages WHERE conversation = ? AND scope = ? AND role != 'tool'"
    return {ref for (ref,) in journal.query(sql, [conversation, scope])}


def conversations_holding(journal: Journal, ref: str) -> list[str]:
    sql = "SELECT b.conversation FROM messages JOIN branches b ON message = id WHERE ref = ?"
    return [conversation for (conversation,) in journal.query(sql, [ref])]


def find_conversation(
    journal: Journal, typed: str, is_visible: Callable[[str], object] = bool
) -> str | None:
    """Return the conversation whose session id is this text, or else is alone in starting with it.

    Raise `NotFound` if several start with it. Those that are not visible do not count.
    """
    if not (typed and typed.isprintable()):
        return None
    sql = "SELECT id, conversation FROM sessions WHERE id >= ?1 AND id < ?1 || char(0x10ffff)"
    rows = journal.query(sql, [typed])
    exact = [conversation for name, conversation in rows if name == typed]
    started = dict.fromkeys(conversation for _, conversation in reversed(rows))
    return next(filter(is_visible, exact), None) or only_match(typed, filter(is_visible, started))


def refs_starting_with(journal: Journal, typed: str) -> list[str]:
    """Return some of the message refs that start with this text, whoever may see them."""
    if not MESSAGE_REF_START.fullmatch(typed):
        return []
    sql = "SELECT ref FROM messages WHERE ref >= ?1 AND ref < ?1 || 'g' LIMIT 10000"
    return [ref for (ref,) in journal.query(sql, [typed])]


def only_match(typed: str, matches: Iterable[str]) -> str | None:
    """Return the one id that `typed` abbreviates. Raise `NotFound` if there are several."""
    found = list(islice(matches, _MATCHES_NAMED + 1))
    if len(found) > 1:
        listed = ", ".join(found[:_MATCHES_NAMED]) + " and more" * (len(found) > _MATCHES_NAMED)
        raise NotFound(f"{typed!r} is the start of {listed}; type more of the one you mean")
    return found[0] if found else None


def holders_of_fact(journal: Journal, fact_id: int) -> list[str]:
    sql = "SELECT holder FROM facts WHERE id = ?"
    return [holder for (holder,) in journal.query(sql, [fact_id])]


def _conversations(journal: Journal, clause: str, *parameters: object) -> list[ConversationInfo]:
    rows = journal.query(f"{_CONVERSATIONS} {clause}", parameters)
    return [ConversationInfo(*row) for row in rows]


def _prompt(journal: Journal, conversation: str, clause: str, *parameters: object) -> str:
    rows = journal.query(
        "SELECT body FROM branches b CROSS JOIN messages ON id = message"
        f" WHERE b.conversation = ? AND role = 'user' {clause} LIMIT 1",
        [conversation, *parameters],
    )
    return unpack(rows[0][0]).text if rows else ""
