"""What the journal knows of one conversation's requests, folds and memories."""

from __future__ import annotations

import json
import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from html import unescape
from typing import Any, NamedTuple

from magic_hermes_governor.journal.database import Journal
from magic_hermes_governor.journal.facts import Facts
from magic_hermes_governor.journal.records import unpack
from magic_hermes_governor.journal.tables import read_events

_SHOWN_ID = re.compile(r"^#(\d+) ", re.MULTILINE)
_SAVED_MEMORIES = re.compile(r"<saved-memories>.*?</saved-memories>", re.DOTALL)
_TAG_LINE = re.compile(r"<(/?)([\w-]+)>")
_LISTED = re.compile(r"(?:- )?(?:#(\d+):? )?(.*)")


class RequestRow(NamedTuple):
    created: float
    ordinal: int
    window: int
    tokens: int
    cached: int
    parts: dict[str, int]


class FoldRow(NamedTuple):
    created: float
    request: int
    """The index of the first request that it shaped."""
    receipt: dict[str, Any]
    prompt: str
    """What the user had last said."""


class Memory(NamedTuple):
    id: str
    category: str
    text: str
    is_sent: bool
    """Part of every request, rather than waiting to be searched for."""


@dataclass(frozen=True)
class ReportData:
    session: str
    scope: str
    backend: str
    messages: int
    opening: str
    requests: list[RequestRow]
    folds: list[FoldRow]
    memories: list[Memory]


def read_report_data(journal: Journal, conversation: str) -> ReportData:
    events = read_events(journal, conversation, "request")
    requests = [
        RequestRow(at, *(body[name] for name in RequestRow._fields[1:])) for _, at, body in events
    ]
    times = [request.created for request in requests]
    folds = [
        FoldRow(at, bisect_left(times, at), body, _prompt(journal, conversation, body["ordinal"]))
        for _, at, body in read_events(journal, conversation, "fold")
    ]
    latest = journal.query(
        "SELECT ordinal, scope FROM branches b JOIN messages ON id = message"
        " WHERE b.conversation = ? ORDER BY ordinal DESC LIMIT 1",
        [conversation],
    )
    count, scope = latest[0] if latest else (0, "")
    backend = events[-1].body["backend"] if events else ""
    if backend in ("", "embedded"):
        memories = _saved_memories(journal, conversation, scope)
    else:
        memories = list(_injected(_state(journal, conversation, "injected memories") or ""))
    opening = _prompt(journal, conversation, count, order="ASC")
    return ReportData(conversation, scope, backend, count, opening, requests, folds, memories)


def _prompt(journal: Journal, conversation: str, through: int, order: str = "DESC") -> str:
    rows = journal.query(
        "SELECT body FROM branches b CROSS JOIN messages ON id = message WHERE b.conversation = ?"
        f" AND ordinal <= ? AND role = 'user' ORDER BY ordinal {order} LIMIT 1",
        [conversation, through],
    )
    return unpack(rows[0][0]).text if rows else ""


def _state(journal: Journal, conversation: str, name: str) -> Any:
    sql = "SELECT value FROM state WHERE conversation = ? AND name = ?"
    rows = journal.query(sql, [conversation, name])
    return json.loads(rows[0][0]) if rows else None


def _saved_memories(journal: Journal, conversation: str, scope: str) -> list[Memory]:
    standing = (_state(journal, conversation, "fold:embedded") or {}).get("standing", "")
    sent = set(_SHOWN_ID.findall("".join(_SAVED_MEMORIES.findall(standing))))
    memories = [
        Memory(str(fact.id), fact.category, fact.content, str(fact.id) in sent)
        for fact in Facts(journal, "memory", scope).active()
    ]
    return sorted(memories, key=lambda memory: (not memory.is_sent, int(memory.id)))


def _injected(block: str) -> Iterator[Memory]:
    """Magic Context lists memories a line each, between tags that name their category."""
    category = ""
    for line in filter(None, map(str.strip, block.split("\n"))):
        if tag := _TAG_LINE.fullmatch(line):
            category = "" if tag[1] else tag[2]
        elif listed := _LISTED.match(line):
            yield Memory(listed[1] or "", category, unescape(listed[2]), True)
