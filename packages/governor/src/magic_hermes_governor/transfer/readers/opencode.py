"""Read OpenCode's database, the JSON files that it kept before 1.2, and `opencode export`."""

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


def home() -> Path:
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "opencode"


def find(home: Path) -> list[Path]:
    return sorted(home.glob("opencode*.db")) or sorted(home.glob("storage/session/*/*.json"))


def detect(path: Path, head: bytes) -> bool:
    if head.startswith(b"SQLite format 3\0"):
        with suppress(InvalidImport), _opened(path) as db:
            return bool(db.execute("SELECT 1 FROM sqlite_master WHERE name = 'part'").fetchone())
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
            rows = [dict(row) for row in db.execute("SELECT * FROM session ORDER BY time_created")]
        for row in rows:
            times = {"created": row["time_created"], "updated": row["time_updated"]}
            info = row | {"parentID": row["parent_id"], "time": times}
            info["revert"] = _parsed(row.get("revert") or "{}")
            yield _session(info, partial(_in_database, path, row["id"]))


def _session(info: Json, stored: Callable[[], Stored]) -> ForeignSession:
    skipped, parent, times = Counter[str](), info.get("parentID"), inner(info, "time")
    undone_from = inner(info, "revert").get("messageID")

    def messages() -> Iterator[ImportedMessage]:
        for message, parts in stored():
            if undone_from and message.get("id") == undone_from:
                return
            kinds = (str(part.get("type")) for part in parts)
            skipped.update(k for k in kinds if k not in _BOOKKEEPING and k not in ("text", "tool"))
            yield from _message(message, parts, build.BRIEF if parent else build.WORDS)

    return ForeignSession(
        f"opencode-{info.get('id')}",
        str(info.get("directory") or ""),
        read_time(times.get("created")) or time.time(),
        messages,
        read_time(times.get("updated")) or 0.0,
        delegated_by=f"opencode-{parent}" if parent else None,
        skipped=skipped,
    )


def _message(message: Json, parts: list[Json], source: build.Source) -> Iterator[ImportedMessage]:
    created = read_time(inner(message, "time").get("created"))
    texts = [part for part in parts if part.get("type") == "text" and not part.get("ignored")]
    if message.get("role") == "user":
        yield from build.prompt(
            text_of([p for p in texts if p.get("synthetic")]), created, build.NOTE
        )
        yield from build.prompt(
            text_of([p for p in texts if not p.get("synthetic")]), created, source
        )
    elif message.get("summary") is True:
        yield from build.prompt(text_of(texts), created, build.SUMMARY)
    else:
        # A part's own id names its call: `callID` can be empty or repeated.
        uses = [(p.get("id"), p.get("tool"), inner(p, "state")) for p in parts if p.get("tool")]
        calls = [build.call(name, tool, state.get("input")) for name, tool, state in uses]
        yield from build.reply(text_of(texts), calls, created)
        for name, _, state in uses:
            if state.get("status") in ("completed", "error"):
                failed = state["status"] == "error" or inner(state, "metadata").get("exit")
                text = text_of(state.get("output") or state.get("error"))
                yield build.result(name, text, read_time(inner(state, "time").get("end")), failed)


def _in_database(path: Path, session: str) -> Stored:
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
        yield inner(each, "info"), objects(each.get("parts"))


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
