"""What the journal knows of one conversation's requests, folds and memories."""

from __future__ import annotations

from bisect import bisect_left
from dataclasses import dataclass
from html import unescape
from typing import Any, NamedTuple

from magic_hermes_governor.conversation import additions_of, cost_of
from magic_hermes_governor.fitting import Governor
from magic_hermes_governor.journal import (
    Fact,
    Journal,
    conversation_info,
    first_prompt,
    prompt_before,
    read_events,
)
from magic_hermes_governor.memory import MemoryStore
from magic_hermes_governor.transcript import Transcript

from ..magic_context.rendered import INJECTED_MEMORIES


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
    id: int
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
    cost: dict[str, Any]


def read_report_data(
    journal: Journal, conversation: str, store: MemoryStore, *, with_others: bool
) -> ReportData:
    """Without `with_others`, list only the memories that this conversation was sent or changed."""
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
    memories = _memories(transcript, store, backend)
    if not with_others:
        versions = (version for each in store.versions().values() for version in each)
        changed = {version.fact for version in versions if version.made_in == conversation}
        memories = [memory for memory in memories if memory.is_sent or memory.id in changed]
    opening = first_prompt(journal, conversation)
    cost = cost_of(events, read_events(journal, conversation, "background"))
    return ReportData(conversation, scope, backend, count, opening, requests, folds, memories, cost)


def _memories(transcript: Transcript, store: MemoryStore, backend: str) -> list[Memory]:
    standing = Governor(transcript, backend or "embedded").system_addition
    refs = additions_of(transcript).facts_in(standing) or []
    injected = " ".join(unescape(transcript.state(INJECTED_MEMORIES)).split())

    def is_sent(memory: Fact) -> bool:
        is_in_upstreams_block = " ".join(memory.content.split()) in injected
        return memory.ref in refs or (backend == "magic-context" and is_in_upstreams_block)

    memories = [Memory(m.id, m.category, m.content, is_sent(m)) for m in sorted(store.active())]
    return sorted(memories, key=lambda memory: not memory.is_sent)
