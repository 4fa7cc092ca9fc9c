"""Find messages, notes and memories, and show the lines that matched."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

from ..journal import index
from ..journal.facts import Facts, Kind
from ..journal.records import unpack
from ..message import Message
from .expand import page_showing
from .query import Query
from .reach import Reach

SOURCES = ("memory", "note", "message")
_LINES_SHOWN = 4
_LINE_CHARS = 500
_PASSAGES_PER_HIT = 20


@dataclass(frozen=True)
class Hit:
    source: str
    text: str
    ref: str
    session: str = ""
    ordinal: int = 0
    role: str = ""
    page: int = 1
    """The page of the ref's expansion on which the match is."""


def search(
    reach: Reach,
    text: str,
    *,
    limit: int = 10,
    sources: Collection[str] = SOURCES,
    skip: Collection[str] = (),
    tool_traffic_only: bool = False,
) -> list[Hit]:
    """Best first; what someone chose to write down comes ahead of what was merely said."""
    query = Query(text)
    if not query.phrases:
        return []
    for expression in (query.expression(), query.loose_expression()):
        messages = []
        if "message" in sources:
            messages = _messages(reach, query, expression, limit, skip, tool_traffic_only)
        facts = _facts(reach, expression, sources, limit)
        room_for_facts = max(limit - len(messages), limit // 3, 1)
        if hits := (facts[:room_for_facts] + messages)[:limit]:
            return hits
    return []


def _facts(reach: Reach, expression: str, sources: Collection[str], limit: int) -> list[Hit]:
    holders: dict[Kind, str] = {"memory": reach.scope, "note": reach.conversation}
    return [
        Hit(kind, fact.content, fact.ref, reach.conversation if kind == "note" else "")
        for kind, holder in holders.items()
        if kind in sources
        for fact in Facts(reach.journal, kind, holder).matching(expression, limit)
    ]


def _messages(
    reach: Reach,
    query: Query,
    expression: str,
    limit: int,
    skip: Collection[str],
    tool_traffic_only: bool,
) -> list[Hit]:
    visible, parameters = reach.condition()
    if tool_traffic_only:
        visible += " AND (m.role = 'tool' OR m.fingerprint LIKE 'call:%')"
    rows = reach.journal.query(
        "SELECT passages.rowid, m.ref, b.conversation, b.ordinal FROM passages"
        f" CROSS JOIN messages m ON m.id = passages.rowid >> {index.PASSAGE_BITS}"
        " CROSS JOIN branches b ON b.message = m.id"
        f" WHERE passages MATCH ? AND {visible}"
        " ORDER BY bm25(passages), b.conversation != ?, m.id DESC LIMIT ?",
        [expression, *parameters, reach.conversation, limit * _PASSAGES_PER_HIT],
    )
    hits: dict[str, Hit] = {}
    for rowid, ref, conversation, ordinal in rows:
        if len(hits) < limit and ref not in hits and ref not in skip:
            [(body,)] = reach.journal.query("SELECT body FROM messages WHERE ref = ?", [ref])
            message = unpack(body)
            lines, page = _excerpt(message, rowid % (1 << index.PASSAGE_BITS), query)
            hits[ref] = Hit("message", lines, ref, conversation, ordinal, message.role, page)
    return list(hits.values())


def _excerpt(message: Message, passage: int, query: Query) -> tuple[str, int]:
    lines = [line for line in index.passages(message)[passage].split("\n") if line.strip()]
    weights = [query.weight_in(line) for line in lines]
    ranked = sorted(range(len(lines)), key=lambda at: -weights[at])[:_LINES_SHOWN]
    shown = sorted(at for at in ranked if 2 * weights[at] >= weights[ranked[0]])
    text = "\n".join(_around_match(lines[at], query) for at in shown)
    return text, page_showing(message, lines[ranked[0]])


def _around_match(line: str, query: Query) -> str:
    if len(line) <= _LINE_CHARS:
        return line
    # Score the middle of each window, so that the match has text on both sides.
    third = _LINE_CHARS // 3
    middle = max(range(0, len(line), 40), key=lambda at: query.weight_in(line[at : at + third]))
    start = max(middle - third, 0)
    end = start + _LINE_CHARS
    return f"{'…' * (start > 0)}{line[start:end]}{'…' * (end < len(line))}"
