"""Read and write the file in which one machine lists its latest changes to memories.

A change is a revision with a random id, which names all the revisions that it replaces. No clock
has to be right, and two changes to one memory are simply two revisions that nothing replaces.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from datetime import datetime, timezone
from pathlib import Path
from typing import Any, NamedTuple

from ..text import one_line, printable, storable

SUFFIX = ".memories.json"
MAX_AUTHOR_CHARS = 60

_FORMAT = 1
_MAX_MEGABYTES = 50
_TIME = "%Y-%m-%dT%H:%M:%S%z"


class Revision(NamedTuple):
    id: str
    author: str
    text: str
    """Empty if the memory was forgotten."""
    category: str
    by_user: bool
    """Whether it is a person's word, and not a model's."""
    time: float
    until: float
    replaces: Sequence[str]
    erasures: Sequence[str]
    """The ids of the revisions, among this one and those it replaces, that erased some text."""


class UnreadableFile(Exception):
    """The message says why, as in "it is damaged"."""


class NewerFile(UnreadableFile):
    pass


def read_revisions(path: Path) -> list[Revision]:
    try:
        if path.stat().st_size > _MAX_MEGABYTES << 20:
            raise UnreadableFile(f"it is larger than {_MAX_MEGABYTES} MB")
        found = json.loads(path.read_bytes())
        if _typed(found["magic_hermes_sync"], int) > _FORMAT:
            raise NewerFile("a newer magic-hermes wrote it")
        author = one_line(printable(storable(_typed(found["author"], str))), MAX_AUTHOR_CHARS)
        return [_revision(author, each) for each in _typed(found["memories"], list)]
    except OSError as error:
        raise UnreadableFile(f"it cannot be read ({error.strerror})") from error
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise UnreadableFile("it is half-written or damaged") from error


def encoded(author: str, revisions: Iterable[Revision]) -> bytes:
    memories = [
        {
            "id": each.id,
            "text": each.text or None,
            "category": each.category,
            "by_user": each.by_user,
            "time": _written(each.time),
            "until": _written(each.until) if each.until else None,
            "replaces": each.replaces,
            "erasures": each.erasures,
        }
        for each in revisions
    ]
    document = {"magic_hermes_sync": _FORMAT, "author": author, "memories": memories}
    return f"{json.dumps(document, indent=2, ensure_ascii=False)}\n".encode()


def _revision(author: str, fields: Any) -> Revision:
    return Revision(
        _typed(fields["id"], str),
        author,
        "" if fields["text"] is None else _typed(fields["text"], str),
        _typed(fields["category"], str),
        _typed(fields["by_user"], bool),
        _seconds(fields["time"]),
        0.0 if fields["until"] is None else _seconds(fields["until"]),
        [_typed(each, str) for each in _typed(fields["replaces"], list)],
        [_typed(each, str) for each in _typed(fields["erasures"], list)],
    )


def _typed(value: Any, kind: type) -> Any:
    if not isinstance(value, kind):
        raise TypeError(kind)
    return value


def _seconds(written: str) -> float:
    return max(datetime.strptime(written, _TIME).timestamp(), 1.0)


def _written(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")
