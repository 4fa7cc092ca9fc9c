"""Take back what we ourselves copied out of a message: hints, search results and handoffs."""

from __future__ import annotations

import json
import re
import sqlite3
from collections.abc import Callable, Iterator, Set
from typing import Any

from ..journal import erased, rewriting
from ..journal.database import Journal
from ..journal.refs import FACT_REF, MESSAGE_REF
from ..journal.state import decoded
from ..message import Message, from_chat

HANDOFF_HEADING = "# Handoff from conversation "

_REF = re.compile(f"{MESSAGE_REF.pattern}|{FACT_REF.pattern}")


def cites(text: str, refs: Set[str]) -> bool:
    return any(found[0] in refs for found in _REF.finditer(text))


def without_citing(value: Any, refs: Set[str]) -> Any:
    """JSON without the lines, and the members of lists and objects, that name one of these."""
    if isinstance(value, str) and "\n" in value:
        return "\n".join(line for line in value.split("\n") if not cites(line, refs))
    if isinstance(value, list):
        return [without_citing(item, refs) for item in value if not _is_quotation(item, refs)]
    if isinstance(value, dict):
        return {key: without_citing(item, refs) for key, item in value.items() if key not in refs}
    return value


def edit_values(db: sqlite3.Connection, edit: Callable[[str, str, Any], Any]) -> int:
    """Pass each slot and event through `edit(conversation, name, value)`; count the changed."""
    count = 0
    for table, name, column in (("state", "name", "value"), ("events", "kind", "body")):
        rows = db.execute(f"SELECT rowid, conversation, {name}, {column} FROM {table}")
        changes = []
        for rowid, conversation, key, stored in rows:
            value = decoded(stored)
            if (new := edit(conversation, key, value)) != value:
                changes.append((json.dumps(new), rowid))
        db.executemany(f"UPDATE {table} SET {column} = ? WHERE rowid = ?", changes)
        count += len(changes)
    return count


def quoting_messages(journal: Journal, refs: Set[str]) -> Iterator[tuple[int, Message]]:
    """The results of our own tools, and the handoffs, that quote one of these."""
    for message_id, body in rewriting.bodies(journal, "role = 'tool' AND NOT indexed"):
        result = rewriting.readable(body)
        if result and cites(result.text + _arguments(journal, message_id, result.call_id), refs):
            yield message_id, result
    for message_id, body in rewriting.bodies(journal, "role = 'user'"):
        prompt = rewriting.readable(body)
        if prompt and HANDOFF_HEADING in prompt.text and cites(prompt.text, refs):
            yield message_id, prompt


def withdraw_from_messages(journal: Journal, refs: Set[str]) -> list[str]:
    """Erase those quotations, also from what the host will bring again, and return them."""
    withdrawn = []
    for message_id, message in list(quoting_messages(journal, refs)):
        if message.role == "tool":
            texts, pattern_of = [message.text], erased.Pattern.alone
        else:
            texts = [line for line in message.text.split("\n") if cites(line, refs)]
            pattern_of = erased.Pattern.of
        texts = [text for text in texts if text not in erased.MARK]
        patterns = [pattern_of(text) for text in texts]
        with journal.transaction() as db:
            erased.keep(db, "", patterns)
            new = from_chat(erased.Eraser(patterns).value(message.source))
            rewriting.replace(journal, message_id, message, new)
        withdrawn += texts
    return withdrawn


def _is_quotation(item: Any, refs: Set[str]) -> bool:
    fields = item.values() if isinstance(item, dict) else item if isinstance(item, list) else [item]
    return any(isinstance(f, str) and "\n" not in f and cites(f, refs) for f in fields)


def _arguments(journal: Journal, result_id: int, call_id: str) -> str:
    """An expansion need not repeat the ref that it was asked for."""
    rows = journal.query(
        "SELECT body FROM messages WHERE id < ?1 AND role = 'assistant'"
        " AND +conversation = (SELECT conversation FROM messages WHERE id = ?1)"
        " ORDER BY id DESC LIMIT 1",
        [result_id],
    )
    asking = rewriting.readable(rows[0][0]) if rows else None
    return "".join(call.arguments for call in asking.calls if call.id == call_id) if asking else ""


def erase_proposals(
    db: sqlite3.Connection, is_reached: Callable[[str], bool], scope: str = ""
) -> None:
    """Erase each proposal whose JSON `is_reached`, in one scope or in all.

    A proposal rewords what it quotes, so no part of it can stay. A rejected one keeps its hash.
    """
    rows = db.execute("SELECT id, body FROM proposals WHERE ? IN ('', scope)", [scope])
    reached = [[proposal] for proposal, body in rows if is_reached(body)]
    db.executemany("DELETE FROM proposals WHERE id = ? AND state != 'rejected'", reached)
    db.executemany("UPDATE proposals SET body = 'null' WHERE id = ?", reached)
