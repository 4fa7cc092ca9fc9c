"""Read OpenCode's database, the JSON files that it kept before 1.2, and `opencode export`.

OpenCode 1 stores a message's parts apart from it. OpenCode 2 has them in its `content`.
"""

from __future__ import annotations

import json
import os
import re
import sqlite3
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path

from ...errors import InvalidImport
from ...journal.sqlite import connect_read_only
from ..documents import documents, spool_file
from ..messages import read_time
from . import session as build
from .session import ForeignSession, ImportedMessage, Json, inner, objects, text_of

Stored = Iterator[tuple[Json, list[Json]]]
"""Messages, each with its parts."""

_LOCK_WAIT_SECONDS = 5
_BOOKKEEPING = {"reasoning", "step-start", "step-finish", "snapshot", "patch", "retry"}
_BOOKKEEPING |= {"file", "agent", "subtask", "compaction"}
_BOOKKEEPING |= {"agent-switched", "model-switched", "location-switched"}
_ADDED = {"synthetic": build.NOTE, "system": build.NOTE, "skill": build.INSTRUCTIONS}
_KNOWN = {*_BOOKKEEPING, *_ADDED, "user", "assistant", "shell", "text", "tool"}


def home() -> Path:
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "opencode"


def find(home: Path) -> list[Path]:
    return sorted(home.glob("opencode*.db")) or sorted(home.glob("storage/session/*/*.json"))


def detect(path: Path, head: bytes) -> bool:
    if head.startswith(b"SQLite format 3\0"):
        with suppress(InvalidImport), _opened(path) as db:
            return bool(_tables(db) & {"part", "session_v2"})
    return bool(re.match(rb'\W*\{\s*"info":\s*\{', head))


def read(path: Path) -> Iterator[ForeignSession]:
    if path.suffix == ".json" and path.parent.parent.name == "session":
        info = _parsed(path.read_bytes())
        yield _session(info, partial(_in_files, path.parents[2], str(info.get("id"))))
    elif path.suffix == ".json":
        with path.open("rb") as file, spool_file() as spool:
            for _, export in documents(file, spool):
                yield _session(inner(export, "info"), partial(_in_export, export["messages"]))
    else:
        with _opened(path) as db:
            # An upgrade copies one session at a time, and keeps the old tables.
            tables = sorted(_tables(db) & {"session", "session_v2"}) or ["session"]
            rows = {
                row["id"]: dict(row, table=table)
                for table in tables
                for row in db.execute(f"SELECT * FROM {table}")
            }
        for row in sorted(rows.values(), key=lambda row: read_time(row["time_created"]) or 0):
            times = {"created": row["time_created"], "updated": row["time_updated"]}
            info = row | {"parentID": row["parent_id"], "time": times}
            info["revert"] = _parsed(row.get("revert") or "{}")
            stored = _in_version_1 if row["table"] == "session" else _in_version_2
            yield _session(info, partial(stored, path, row["id"]))


def _session(info: Json, stored: Callable[[], Stored]) -> ForeignSession:
    skipped, parent, times = Counter[str](), info.get("parentID"), inner(info, "time")
    fork = info.get("fork_session_id")
    undone_from = inner(info, "revert").get("messageID")

    def messages() -> Iterator[ImportedMessage]:
        for message, parts in stored():
            if undone_from and message.get("id") == undone_from:
                return
            kinds = (str(each["type"]) for each in (message, *parts) if "type" in each)
            skipped.update(kind for kind in kinds if kind not in _KNOWN)
            yield from _message(message, parts, build.BRIEF if parent else build.WORDS)

    return ForeignSession(
        f"opencode-{info.get('id')}",
        str(info.get("directory") or ""),
        read_time(times.get("created")) or time.time(),
        messages,
        read_time(times.get("updated")) or 0.0,
        delegated_by=f"opencode-{parent}" if parent else None,
        forked_from=f"opencode-{fork}" if fork else None,
        skipped=skipped,
    )


def _message(message: Json, parts: list[Json], source: build.Source) -> Iterator[ImportedMessage]:
    created = read_time(inner(message, "time").get("created"))
    texts = [part for part in parts if part.get("type") == "text" and not part.get("ignored")]
    kind = str(message.get("type"))
    if kind == "user" or kind in _ADDED:
        yield from build.prompt(text_of(message.get("text")), created, _ADDED.get(kind, source))
    elif kind == "compaction":
        yield from build.prompt(text_of(message.get("summary")), created, build.SUMMARY)
    elif kind == "shell":  # a command that the user ran
        output = text_of(inner(message, "output").get("output") or message.get("output"))
        yield from build.prompt(f"$ {message.get('command')}\n{output}", created, build.OUTPUT)
    elif message.get("role") == "user":
        yield from build.prompt(
            text_of([p for p in texts if p.get("synthetic")]), created, build.NOTE
        )
        yield from build.prompt(
            text_of([p for p in texts if not p.get("synthetic")]), created, source
        )
    elif message.get("summary") is True:
        yield from build.prompt(text_of(texts), created, build.SUMMARY)
    else:
        yield from _reply(text_of(texts), [p for p in parts if p.get("type") == "tool"], created)


def _reply(text: str, uses: list[Json], created: float | None) -> Iterator[ImportedMessage]:
    # A part's own id names its call: `callID` can be empty or repeated.
    calls = [
        build.call(
            use.get("id"), use.get("tool", use.get("name")), inner(use, "state").get("input")
        )
        for use in uses
    ]
    yield from build.reply(text, calls, created)
    for use in uses:
        if (state := inner(use, "state")).get("status") in ("completed", "error"):
            failed = state["status"] == "error" or inner(state, "metadata").get("exit")
            error = inner(state, "error").get("message") or state.get("error")
            said = map(text_of, (state.get("output") or state.get("content"), error))
            ended = inner(state, "time").get("end") or inner(use, "time").get("completed")
            yield build.result(
                use.get("id"), "\n".join(filter(None, said)), read_time(ended), failed
            )


def _in_version_2(path: Path, session: str) -> Stored:
    with _opened(path) as db:
        sql = "SELECT id, type, time_created, data FROM session_message WHERE session_id = ?"
        for name, kind, created, data in db.execute(f"{sql} ORDER BY seq", [session]):
            message = {"id": name, "type": kind, "time": {"created": created}} | _parsed(data)
            yield message, objects(message.get("content"))


def _in_version_1(path: Path, session: str) -> Stored:
    with _opened(path) as db:
        messages = "SELECT id, data FROM message WHERE session_id = ? ORDER BY time_created, id"
        for name, data in db.execute(messages, [session]):
            parts = db.execute("SELECT id, data FROM part WHERE message_id = ? ORDER BY id", [name])
            yield _parsed(data) | {"id": name}, [_parsed(p) | {"id": n} for n, p in parts]


def _in_files(storage: Path, session: str) -> Stored:
    for path in sorted((storage / "message" / Path(session).name).glob("*.json")):
        parts = sorted((storage / "part" / path.stem).glob("*.json"))
        yield _parsed(path.read_bytes()), [_parsed(part.read_bytes()) for part in parts]


def _in_export(messages: Iterable[Json]) -> Stored:
    for each in messages:
        yield inner(each, "info") or each, objects(each.get("parts") or each.get("content"))


def _tables(db: sqlite3.Connection) -> set[str]:
    return {name for (name,) in db.execute("SELECT name FROM sqlite_master")}


def _parsed(data: str | bytes) -> Json:
    with suppress(ValueError, TypeError):
        if isinstance(value := json.loads(data), dict):
            return value
    return {"type": "damaged record"}


@contextmanager
def _opened(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(connect_read_only(path, _LOCK_WAIT_SECONDS)) as db:
            db.row_factory = sqlite3.Row
            yield db
    except sqlite3.Error as error:
        raise InvalidImport(f"it cannot be read as OpenCode's database: {error}") from error
