"""What the full-text index holds: each message as passages of a few lines.

Passages keep a fact in 80 kB of output from being outranked by any short message. The index stores
no text, so removing a message needs the very terms that were added: a change to anything in this
file needs a migration that lists the messages in `reindexing`, and a way to get their old terms.
"""

from __future__ import annotations

import json
import re
import sqlite3
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from ..errors import JournalCorrupt
from ..fail_open import logged
from ..language.spelling import variants
from ..language.words import index_text
from ..message import Message
from .records import unpack

PASSAGE_BITS = 16
VARIANTS_BIT = 1 << PASSAGE_BITS - 1
"""Set in the number of the row that holds a passage's other spellings."""
_ADD = "INSERT INTO passages (rowid, terms) VALUES (?, ?)"
_ROWS_AT_ONCE = 2_000  # each statement writes a segment, which is later merged
_VECTOR_TABLES = ("vectors", "embedded")
_PASSAGE_CHARS = 1_200
_OVERLAP_CHARS = 100
_DAY_SECONDS = 86_400
_OWN_TOOLS = "ctx_"

_INJECTED = re.compile(
    r"<(saved-memories|open-notes|earlier-conversation|recalled|memory-context|project-memory"
    r"|session-history(?:-since)?|user-profile|ctx-search-hint)>.*?(?:</\1>|\Z)",
    re.DOTALL,
)
_JSON = json.JSONDecoder()
_LIKE_JSON = re.compile(r'":|\["|^\s*"|(?:\\u[0-9a-fA-F]{4}){2}')
_HIDES_A_WORD = re.compile(r"\\(?:u[0-9a-fA-F]{4}|[nrt]\w)")
_ESCAPES = re.compile(r'(?:\\(?:u[0-9a-fA-F]{4}|["\\/nrt])){1,1000}')
_DEEPEST_JSON = 4


class Terms(NamedTuple):
    passages: list[str]
    variants: list[str]
    """For each passage, its other spellings."""
    speaker: str


def terms_of(message: Message, *, is_old: bool = False) -> Terms:
    text = searched_text(message, is_old=is_old)
    bounds = islice(passage_bounds(text), 1 << PASSAGE_BITS)
    texts = [index_text(text[start:end]) for start, end in bounds]
    is_too_long = len(texts) > VARIANTS_BIT  # its own passages take those numbers
    others = [] if is_too_long else [" ".join(variants(text)) for text in texts]
    return Terms(texts, others, index_text(speaker(message)))


def add(db: sqlite3.Connection, message_id: int, message: Message) -> None:
    db.executemany(_ADD, _stored_rows(db, message_id, message))


def add_terms(db: sqlite3.Connection, messages: Iterable[tuple[int, float, Terms]]) -> None:
    """Index many messages, each given with its id and time, in the order of their ids."""
    rows = (row for message in messages for row in _rows(*message))
    while some := dict(islice(rows, _ROWS_AT_ONCE)):
        db.execute(
            "INSERT INTO passages (rowid, terms)"
            " SELECT CAST(key AS INTEGER), value FROM json_each(?)",
            [json.dumps(some, ensure_ascii=False)],
        )


def refresh(db: sqlite3.Connection, message_id: int, message: Message) -> None:
    """Replace the terms that an older format gave a message, where today's differ."""
    new = dict(_stored_rows(db, message_id, message))
    old = _stored_rows(db, message_id, message, is_old=True)
    _delete(db, [(rowid, terms) for rowid, terms in old if new.get(rowid) != terms])
    db.executemany(_ADD, [row for row in new.items() if not _has_row(db, row[0])])


def remove(db: sqlite3.Connection, message_id: int, message: Message) -> None:
    """Remove a message's terms and vectors. Call this while its row is still there."""
    is_old = db.execute("DELETE FROM reindexing WHERE message = ?", [message_id]).rowcount > 0
    _delete(db, _stored_rows(db, message_id, message, is_old=is_old))
    for table in _VECTOR_TABLES:
        db.execute(f"DELETE FROM {table} WHERE message = ?", [message_id])


def rebuild(db: sqlite3.Connection) -> None:
    """Index every readable message anew, which alone is rid of a damaged one's terms."""
    db.execute("INSERT INTO passages (passages) VALUES ('delete-all')")
    for table in ("reindexing", *_VECTOR_TABLES):  # vectors are made again in the background
        db.execute(f"DELETE FROM {table}")
    for message_id, body in db.execute("SELECT id, body FROM messages WHERE indexed"):
        with logged("indexing a message", JournalCorrupt):
            add(db, message_id, unpack(body))


def date_term(year: int, month: int, day: int | None = None) -> str:
    """Return a word that stands for a month or a day. Nobody types its first character."""
    return f"\ue000{year}m{month}" + (f"d{day}" if day else "")


def speaker(message: Message) -> str:
    """Return the name that a chat among several people gives with a message."""
    name = message.source.get("name") if isinstance(message.source, Mapping) else None
    return name if isinstance(name, str) and message.role != "tool" else ""


def is_own_tool_result(messages: Sequence[Message], at: int) -> bool:
    """Say whether this is the result of one of our tools, which only repeats what we hold."""
    if messages[at].role != "tool":
        return False
    call_id = messages[at].call_id
    while at > 0 and messages[at].role == "tool":
        at -= 1
    return any(c.id == call_id and c.name.startswith(_OWN_TOOLS) for c in messages[at].calls)


def said(message: Message) -> str:
    """Return a message's text without its calls."""
    if message.role == "assistant":
        return _INJECTED.sub("", message.text)  # a model may repeat what it was shown
    return _unescaped(message.text) if message.role == "tool" else message.text


def searched_text(message: Message, *, is_old: bool = False) -> str:
    """Return the text that is indexed. Up to format 7, JSON inside JSON stayed escaped."""
    calls = (call for call in message.calls if not call.name.startswith(_OWN_TOOLS))
    decode = str if is_old else inner_json_decoded
    text = decode(said(message)) if message.role == "tool" else said(message)
    parts = [text, *(f"{call.name} {decode(_unescaped(call.arguments))}" for call in calls)]
    return "\n".join(part for part in parts if part)


def inner_json_decoded(text: str) -> str:
    """Decode the escapes in lines that look like JSON, which may be cut off or nested again."""
    if not _HIDES_A_WORD.search(text):
        return text
    return "\n".join(map(_decoded_line, text.split("\n")))


def passage_bounds(text: str) -> Iterator[tuple[int, int]]:
    start = 0
    while start < len(text):
        end = start + _PASSAGE_CHARS
        line_end = len(text) if end >= len(text) else text.rfind("\n", start + 1, end)
        yield start, end if line_end < 0 else line_end
        start = end - _OVERLAP_CHARS if line_end < 0 else line_end + 1


def _stored_rows(
    db: sqlite3.Connection, message_id: int, message: Message, *, is_old: bool = False
) -> list[tuple[int, str]]:
    (created,) = db.execute("SELECT created FROM messages WHERE id = ?", [message_id]).fetchone()
    return _rows(message_id, created, terms_of(message, is_old=is_old))


def _delete(db: sqlite3.Connection, rows: Sequence[tuple[int, str]]) -> None:
    db.executemany(
        "INSERT INTO passages (passages, rowid, terms) VALUES ('delete', ?, ?)",
        [row for row in rows if _has_row(db, row[0])],
    )


def _rows(message_id: int, created: float, found: Terms) -> list[tuple[int, str]]:
    about = f"{_date_terms(int(created) // _DAY_SECONDS)} {found.speaker}"
    first = message_id << PASSAGE_BITS
    own = [(first | n, f"{text} {about}") for n, text in enumerate(found.passages)]
    return own + [(first | VARIANTS_BIT | n, text) for n, text in enumerate(found.variants) if text]


@lru_cache
def _date_terms(days_since_1970: int) -> str:
    year, month, day = time.gmtime(days_since_1970 * _DAY_SECONDS)[:3]
    return f"{date_term(year, month)} {date_term(year, month, day)}"


def _has_row(db: sqlite3.Connection, rowid: int) -> bool:
    return db.execute("SELECT 1 FROM passages_docsize WHERE id = ?", [rowid]).fetchone() is not None


def _unescaped(text: str) -> str:
    """Decode a tool's JSON, in which a file is one line and an escaped line break hides a word."""
    start = 0 if text.startswith(("{", "[")) else text.find('{"', 0, 500)
    if start < 0:
        return text
    try:
        value, end = _JSON.raw_decode(text, start)
        return "\n".join(filter(None, [text[:start], *_leaves("", value), text[end:]]))
    except (ValueError, RecursionError):
        return text.replace("\\n", "\n") if text.startswith('{"', start) else text


def _decoded_line(line: str) -> str:
    if not (_HIDES_A_WORD.search(line) and _LIKE_JSON.search(line)):
        return line
    for _ in range(_DEEPEST_JSON):
        goes_deeper = '\\":' in line or '[\\"' in line
        line = _ESCAPES.sub(lambda escapes: json.loads(f'"{escapes[0]}"'), line)
        if not goes_deeper:
            break
    return line


def _leaves(label: str, value: object) -> Iterator[str]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _leaves(f"{key}: ", inner)
    elif isinstance(value, list):
        for inner in value:
            yield from _leaves(label, inner)
    elif value is not None and value != "":
        yield f"{label}{value}"
