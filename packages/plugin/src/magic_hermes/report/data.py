"""What the journal knows of one conversation's requests, folds and memories."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from html import unescape
from typing import Any, NamedTuple

from magic_hermes_governor.fitting import Governor
from magic_hermes_governor.journal import (
    Journal,
    Transcript,
    conversation_info,
    first_prompt,
    prompt_before,
    read_events,
)
from magic_hermes_governor.memory import JournalMemories, memory_ids_in

from ..magic_context.rendered import INJECTED_MEMORIES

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
        FoldRow(
            at, bisect_left(times, at), body, prompt_before(journal, conversation, body["ordinal"])
        )
        for _, at, body in read_events(journal, conversation, "fold")
    ]
    info = conversation_info(journal, conversation)
    count, scope = (info.messages, info.scope) if info else (0, "")
    transcript = Transcript(journal, conversation)
    backend = events[-1].body["backend"] if events else ""
    if backend in ("", "embedded"):
        memories = _saved_memories(transcript, scope)
    else:
        memories = list(_injected(transcript.state(INJECTED_MEMORIES)))
    opening = first_prompt(journal, conversation)
    return ReportData(conversation, scope, backend, count, opening, requests, folds, memories)


def _saved_memories(transcript: Transcript, scope: str) -> list[Memory]:
    sent = memory_ids_in(Governor(transcript, "embedded").system_addition or "")
    memories = [
        Memory(str(fact.id), fact.category, fact.content, fact.id in sent)
        for fact in JournalMemories(transcript.journal, scope).active()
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
