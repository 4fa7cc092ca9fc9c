"""Read Pi's session files. From version 2 each is a tree, live up to its last entry."""

from __future__ import annotations

import os
from array import array
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path, PureWindowsPath

from ..messages import read_time
from . import session as build
from .json_lines import first_record, records, session_in
from .session import ForeignSession, ImportedMessage, Json, Marks, element, inner, objects, text_of

_BOOKKEEPING = {"session", "session_info", "label", "custom"}
_BOOKKEEPING |= {"model_change", "thinking_level_change"}
_IN_PROMPT = Marks({element("file"): build.ATTACHMENT, element("skill"): build.INSTRUCTIONS})


def home() -> Path:
    named = os.environ.get("PI_CODING_AGENT_DIR")
    return (Path(named).expanduser() if named else Path.home() / ".pi" / "agent") / "sessions"


def find(home: Path) -> list[Path]:
    return sorted(home.rglob("*.jsonl"), key=lambda path: path.name)


def detect(path: Path, head: bytes) -> bool:
    return first_record(head).get("type") == "session"


def read(path: Path) -> Iterator[ForeignSession]:
    header = next((record for _, record in records(path)), {})
    if header.get("type") == "session":
        session = session_in(path, f"pi-{header.get('id')}", header, partial(_messages, path))
        if parent := header.get("parentSession") or header.get("branchedFrom"):
            session.forked_from = f"pi-{PureWindowsPath(str(parent)).stem.rpartition('_')[2]}"
        yield session


def _messages(path: Path, skipped: Counter[str]) -> Iterator[ImportedMessage]:
    for is_live, (_, entry) in zip(_live_branch(path), records(path, skipped), strict=False):
        kind, created = str(entry.get("type")), read_time(entry.get("timestamp"))
        if not is_live or kind in _BOOKKEEPING:
            continue
        if kind == "message":
            yield from _message(inner(entry, "message"), created, skipped)
        elif kind in ("compaction", "branch_summary"):
            yield from build.prompt(text_of(entry.get("summary")), created, build.SUMMARY)
        elif kind == "custom_message":
            yield from build.prompt(text_of(entry.get("content")), created, build.NOTE)
        else:
            skipped[kind] += 1


def _message(
    message: Json, created: float | None, skipped: Counter[str]
) -> Iterator[ImportedMessage]:
    role, text = message.get("role"), text_of(message.get("content"))
    if role == "user":
        yield from build.prompt(text, created, build.WORDS, _IN_PROMPT.within(text))
    elif role == "assistant":
        uses = [b for b in objects(message.get("content")) if b.get("type") == "toolCall"]
        calls = [build.call(use.get("id"), use.get("name"), use.get("arguments")) for use in uses]
        yield from build.reply(text, calls, created)
    elif role == "toolResult":
        yield build.result(message.get("toolCallId"), text, created, message.get("isError"))
    elif role == "bashExecution":
        ran = f"$ {message.get('command')}\n{message.get('output') or ''}"
        yield from build.prompt(ran, created, build.OUTPUT)
    elif role in ("custom", "hookMessage"):
        yield from build.prompt(text, created, build.NOTE)
    else:
        skipped[f"role {role}"] += 1


def _live_branch(path: Path) -> bytearray:
    """Mark the entries that are on the live branch. A parent comes before its children."""
    root = hash(str(None))
    names, parents, is_linear = array("q"), array("q"), bytearray()
    for _, entry in records(path):
        names.append(hash(str(entry.get("id"))))
        parents.append(hash(str(entry.get("parentId"))))
        is_linear.append("parentId" not in entry)
    live, wanted, reached = bytearray(is_linear), None, 0
    for at in reversed(range(len(names))):
        if not is_linear[at] and wanted in (None, names[at]):
            live[at], wanted, reached = True, parents[at], at
    if wanted != root:  # a damaged line broke the chain
        live[:reached] = b"\1" * reached
    return live
