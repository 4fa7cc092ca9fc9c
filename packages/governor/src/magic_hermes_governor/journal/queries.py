"""Answer questions about conversations without loading their transcripts."""

from __future__ import annotations

from typing import NamedTuple

from .database import Journal
from .records import unpack
from .state import DELEGATED_BY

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
