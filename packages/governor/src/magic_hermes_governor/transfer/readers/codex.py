"""Read Codex's rollout files, of which each thread has one.

What was said is there twice. The events have a person's own words; the items sent to the model
have injected context as well, so those count only in early files, which have no events.
"""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ...message import ToolCall
from ..messages import read_time
from . import session as build
from .json_lines import first_record, records, session_in
from .session import ForeignSession, ImportedMessage, Json, Marks, element, inner, text_of

# A compaction repeats the whole history, pictures included, on one line.
_COMPACTED = re.compile(rb'[^{]*\{[^{]*"type": ?"compacted"')
_NO_EVENT = re.compile(rb'(?![^{]*\{[^{]*"type": ?"event_msg")[^{]*\{[^{]*"type"')
_BOOKKEEPING = re.compile(
    "session_meta|turn_context|world_state|token_usage_record|event_msg|reasoning|compaction"
    "|ghost_snapshot|state"
)
_EVENT_ROLES = {"user_message": "user", "agent_message": "assistant"}
_ITEM_ROLES = {"UserMessage": "user", "AgentMessage": "assistant"}
_IN_PROMPT = Marks(
    {
        r"\A# Context from my IDE setup:.*?## My request for Codex:": build.ATTACHMENT,
        r"\A# AGENTS\.md instructions.*?</INSTRUCTIONS>": build.INSTRUCTIONS,
        element("user_instructions", "skill"): build.INSTRUCTIONS,
        element("user_shell_command"): build.OUTPUT,
        element("subagent_notification"): build.REPORT,
        element("environment_context", "turn_aborted", "user_action"): build.NOTE,
    }
)
_FAILED = re.compile(r'^(?:Process exited with code|Exit code:) (?!0$)|"exit_code": ?[^0 ]', re.M)


class _Events(NamedTuple):
    roles: set[str]
    """Those whose words are among the events."""
    rolled_back: list[range]


def home() -> Path:
    return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")


def find(home: Path) -> list[Path]:
    folders = ("sessions", "archived_sessions")
    paths = (path for folder in folders for path in (home / folder).rglob("rollout-*.jsonl*"))
    return sorted((p for p in paths if p.suffix in (".jsonl", ".zst")), key=lambda p: p.name)


def detect(path: Path, head: bytes) -> bool:
    if path.name.endswith(".jsonl.zst") or re.match(rb'[^{]*\{[^{]*"type": ?"session_meta"', head):
        return True
    first = first_record(head)
    return {"id", "timestamp"} <= first.keys() <= {"id", "timestamp", "instructions", "git"}


def read(path: Path) -> Iterator[ForeignSession]:
    first = next((record for _, record in records(path)), {})
    about = inner(first, "payload") or first
    if not about.get("id"):
        return
    spawn = inner(about, "source", "subagent", "thread_spawn")
    parent = about.get("parent_thread_id") or spawn.get("parent_thread_id")
    # A subagent that was forked begins with its parent's history.
    inherits_until = read_time(about.get("timestamp")) if parent else None
    messages = partial(_messages, path, inherits_until)
    session = session_in(path, f"codex-{about['id']}", about, messages)
    session.delegated_by = f"codex-{parent}" if parent else None
    fork = about.get("forked_from_id")
    session.forked_from = f"codex-{fork}" if fork else session.delegated_by
    yield session


def _messages(
    path: Path, inherits_until: float | None, skipped: Counter[str]
) -> Iterator[ImportedMessage]:
    events, step = _read_events(path), _OpenReply()
    source = build.BRIEF if inherits_until else build.WORDS
    for number, record in records(path, skipped, _COMPACTED):
        created, item = read_time(record.get("timestamp")), inner(record, "payload") or record
        is_inherited = created and inherits_until and created < inherits_until
        if is_inherited or any(number in lines for lines in events.rolled_back):
            continue
        outer = record.get("type") or record.get("record_type") or "session_meta"
        kind = str(item.get("type") if outer == "response_item" else outer)
        role, text = _spoken(record)
        if kind == "message" and item.get("role") not in events.roles:
            role, text = str(item.get("role")), text_of(item.get("content"))
        if kind.endswith("_call"):
            step.add_call(kind, item, created)
        elif kind.endswith("_output"):
            yield from step.take()
            yield _result(item, created)
        elif role in ("user", "assistant"):
            yield from step.take()
            if role == "user":
                yield from build.prompt(text, created, source, _IN_PROMPT.within(text))
            else:
                step = _OpenReply(text, created)
        elif kind != "message" and not _BOOKKEEPING.fullmatch(kind):
            skipped[kind] += 1
    yield from step.take()


class _OpenReply:
    """A reply's text and its calls, which are separate records."""

    def __init__(self, text: str = "", created: float | None = None) -> None:
        self._text, self._created = text, created
        self._calls: list[ToolCall] = []

    def add_call(self, kind: str, item: Json, created: float | None) -> None:
        arguments = item.get("arguments") or item.get("action") or {"input": item.get("input")}
        name = item.get("name") or kind.removesuffix("_call")
        self._calls.append(build.call(item.get("call_id") or item.get("id"), name, arguments))
        self._created = self._created or created

    def take(self) -> list[ImportedMessage]:
        taken = list(build.reply(self._text, self._calls, self._created))
        self._text, self._calls, self._created = "", [], None
        return taken


def _result(item: Json, created: float | None) -> ImportedMessage:
    text = text_of(inner(item, "output").get("content") or item.get("output"))
    return build.result(item.get("call_id"), text, created, _FAILED.search(text))


def _spoken(record: Json) -> tuple[str, str]:
    """Return the role and the words of an event, if it has any."""
    event = inner(record, "payload") if record.get("type") == "event_msg" else {}
    if event.get("type") == "item_completed":
        item = inner(event, "item")
        return _ITEM_ROLES.get(str(item.get("type")), ""), text_of(item.get("content"))
    return _EVENT_ROLES.get(str(event.get("type")), ""), text_of(event.get("message"))


def _read_events(path: Path) -> _Events:
    events, turns = _Events(set(), []), []
    for number, record in records(path, None, _NO_EVENT):
        if role := _spoken(record)[0]:
            events.roles.add(role)
        if role == "user":
            turns.append(number)
        event = inner(record, "payload")
        count = event.get("num_turns") if event.get("type") == "thread_rolled_back" else 0
        if isinstance(count, int) and count > 0 and turns:
            events.rolled_back.append(range(turns[-count:][0], number))
            del turns[-count:]
    return events
