"""Find what we ourselves copied out of a message: hints, search results, handoffs and lessons."""

from __future__ import annotations

import json
import re
import sqlite3
from collections.abc import Callable, Iterator, Set
from typing import Any

from ..journal import rewriting
from ..journal.database import Journal
from ..journal.erased import MARK, blanked
from ..journal.index import PASSAGE_BITS
from ..journal.refs import FACT_REF, MESSAGE_REF
from ..message import Message, from_chat, to_chat

HANDOFF_HEADING = "# Handoff from conversation "

_REF = re.compile(f"{MESSAGE_REF.pattern}|{FACT_REF.pattern}")


def cites(text: str, refs: Set[str]) -> bool:
    return bool(refs) and any(found[0] in refs for found in _REF.finditer(text))


def without_citing(value: Any, refs: Set[str]) -> Any:
    """Return JSON without the lines, and the members of lists and objects, that name a ref."""
    if isinstance(value, str) and "\n" in value:
        return "\n".join(line for line in value.split("\n") if not cites(line, refs))
    if isinstance(value, list):
        return [without_citing(item, refs) for item in value if not _is_quotation(item, refs)]
    if isinstance(value, dict):
        return {key: without_citing(item, refs) for key, item in value.items() if key not in refs}
    return value


def own_results(journal: Journal, after: int) -> Iterator[tuple[int, Message]]:
    """Yield what our own tools returned after that message, which only repeats what we hold."""
    sql = "SELECT id FROM messages WHERE role = 'tool' AND NOT indexed AND id > ?"
    return rewriting.messages_of(journal, [at for (at,) in journal.query(sql, [after])])


def quoting_messages(journal: Journal, refs: Set[str], after: int) -> Iterator[int]:
    """Yield the ids of our tools' results, and of the handoffs, that quote one of these refs."""
    for at, result in own_results(journal, after):
        # An expansion need not repeat the ref that it was asked for.
        calls = (call for _, caller in caller_of(journal, at) for call in caller.calls)
        asked = "".join(call.arguments for call in calls if call.id == result.call_id)
        if cites(result.text + asked, refs):
            yield at
    sql = f"SELECT DISTINCT rowid >> {PASSAGE_BITS} FROM passages('handoff') WHERE rowid > ?"
    mentions = [at for (at,) in journal.query(sql, [after << PASSAGE_BITS])]
    for at, message in rewriting.messages_of(journal, mentions):
        if HANDOFF_HEADING in message.text and cites(message.text, refs):
            yield at


def withdrawn(message: Message, refs: Set[str]) -> Message:
    """Return such a message without its quotations. A result goes whole, as hits run together."""
    if message.role == "tool":
        return blanked(message)
    lines = (MARK if cites(line, refs) else line for line in message.text.split("\n"))
    return from_chat(to_chat(message._replace(text="\n".join(lines))))


def caller_of(journal: Journal, result: int) -> Iterator[tuple[int, Message]]:
    """Yield the message whose call this result answers, if it can be read."""
    rows = journal.query(
        "SELECT id FROM messages WHERE id < ?1 AND role = 'assistant'"
        " AND +conversation = (SELECT conversation FROM messages WHERE id = ?1)"
        " ORDER BY id DESC LIMIT 1",
        [result],
    )
    return rewriting.messages_of(journal, [at for (at,) in rows])


def erase_proposals(db: sqlite3.Connection, is_reached: Callable[[str, str], bool]) -> None:
    """Erase each proposal for whose scope and JSON `is_reached` holds.

    A proposal rewords what it quotes, so no part of it can stay. A rejected one keeps its hash.
    """
    rows = db.execute("SELECT id, scope, body FROM proposals")
    reached = json.dumps([proposal for proposal, scope, body in rows if is_reached(scope, body)])
    chosen = "id IN (SELECT value FROM json_each(?))"
    db.execute(f"DELETE FROM proposals WHERE {chosen} AND state != 'rejected'", [reached])
    db.execute(f"UPDATE proposals SET body = 'null' WHERE {chosen}", [reached])


def _is_quotation(item: Any, refs: Set[str]) -> bool:
    fields = item.values() if isinstance(item, dict) else item if isinstance(item, list) else [item]
    return any(isinstance(f, str) and "\n" not in f and cites(f, refs) for f in fields)
