"""Read a ChatGPT export: its zip, or a `conversations.json`. Each conversation is a tree."""

from __future__ import annotations

import re
import time
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import IO

from ...errors import InvalidImport
from ..documents import documents, spool_file
from ..messages import read_time
from . import session as build
from .session import ForeignSession, ImportedMessage, Json, inner, text_of

_SHARD = re.compile(r"(.*/)?conversations(-\d+)?\.json")
_CITATION = re.compile("\ue200[^\ue200\ue201]*\ue201")
_UNSPOKEN = {"thoughts", "reasoning_recap", "user_editable_context", "model_editable_context"}


def detect(path: Path, head: bytes) -> bool:
    return head.startswith(b"PK\3\4") or bool(re.match(rb'\W*\{[^{]*"mapping":\s*\{', head))


def read(path: Path) -> Iterator[ForeignSession]:
    if not zipfile.is_zipfile(path):
        with path.open("rb") as file:
            yield from _sessions(file)
        return
    try:
        with zipfile.ZipFile(path) as archive:
            if not (shards := sorted(filter(_SHARD.fullmatch, archive.namelist()))):
                raise InvalidImport("it is a zip with no conversations.json")
            for name in shards:
                with archive.open(name) as shard:
                    yield from _sessions(shard)
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise InvalidImport(f"the zip is damaged ({error}); download it again") from error


def _sessions(file: IO[bytes]) -> Iterator[ForeignSession]:
    with spool_file() as spool:
        for where, chat in documents(file, spool):
            if not isinstance(chat, dict) or not isinstance(chat.get("mapping"), dict):
                raise InvalidImport(f'{where}: it has no "mapping", so it is not ChatGPT\'s')
            started, skipped = read_time(chat.get("create_time")) or time.time(), Counter[str]()
            name = f"chatgpt-{chat.get('conversation_id') or chat.get('id') or started}"
            yield ForeignSession(
                name, "", started, partial(_messages, chat, skipped), skipped=skipped
            )


def _messages(chat: Json, skipped: Counter[str]) -> Iterator[ImportedMessage]:
    if chat.get("is_do_not_remember"):
        skipped["temporary chat"] += 1
        return
    for message in _live_branch(chat):
        role, content = inner(message, "author").get("role"), inner(message, "content")
        kind, created = str(content.get("content_type")), read_time(message.get("create_time"))
        is_hidden = inner(message, "metadata").get("is_visually_hidden_from_conversation")
        is_to_tool = message.get("recipient") not in (None, "all")
        if is_hidden or is_to_tool or role not in ("user", "assistant") or kind in _UNSPOKEN:
            continue
        if not isinstance(parts := content.get("parts"), list):
            skipped[kind] += 1
            continue
        text = _CITATION.sub("", text_of([_block(part) for part in parts]))
        if role == "user":
            yield from build.prompt(text, created, build.WORDS)
        else:
            yield from build.reply(text, (), created)


def _block(part: object) -> Json:
    return part | {"type": part.get("content_type")} if isinstance(part, dict) else {"text": part}


def _live_branch(chat: Json) -> list[Json]:
    """Return the messages on the screen, without edited and regenerated ones, which branch off."""
    nodes = chat["mapping"]
    name = str(chat.get("current_node"))
    if name not in nodes:
        times = {n: read_time(inner(nodes, n, "message").get("create_time")) or 0 for n in nodes}
        name = max(reversed(times), key=times.__getitem__, default="")
    branch: dict[str, Json] = {}
    while name in nodes and name not in branch:
        branch[name] = inner(nodes, name, "message")
        name = str(inner(nodes, name).get("parent"))
    return list(reversed(branch.values()))
