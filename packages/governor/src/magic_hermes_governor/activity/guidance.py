"""What the host gave the model to work by: the todo list, skills, and folders' AGENTS.md."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ..attribution.hermes import FOLDER_FILE
from ..attribution.spans import Kind
from ..message import Item, ToolCall, fields_of
from ..transcript.transcript import Transcript
from .steps import item_at

_OPEN = ("pending", "in_progress")
_SKILL_NAME = re.compile(r'"([^"\n]{1,100})" skill')


class Todos(NamedTuple):
    ordinal: int
    ref: str
    items: list[tuple[str, str]]
    """The status and the text of each item."""

    @property
    def open_items(self) -> list[str]:
        return [content for status, content in self.items if status in _OPEN]


class Instructions(NamedTuple):
    ordinal: int
    ref: str
    title: str
    text: str
    folder: str = ""
    """The folder in which the instructions apply. A skill has none."""


def open_todos(todos: object) -> list[str]:
    """Return the items of a tool's todo list that are not done."""
    return Todos(0, "", _todo_items(todos)).open_items


def todos_of(transcript: Transcript, through: int | None = None) -> Todos | None:
    """Read the todo list as it last stood."""
    for item in _newest_first(transcript, Kind.TODO, through):
        if isinstance(todos := fields_of(item.message.text).get("todos"), list):
            return Todos(item.position, item.ref, _todo_items(todos))
    return None


def instructions_of(transcript: Transcript, through: int | None = None) -> list[Instructions]:
    """Read the latest copy of each skill and folder file, newest first."""
    latest: dict[str, Instructions] = {}
    for item in _newest_first(transcript, Kind.INSTRUCTIONS, through):
        for each in _instructions_in(item):
            latest.setdefault(each.title, each)
    return list(latest.values())


def reaches_into(calls: Iterable[ToolCall], folder: str) -> bool:
    named = re.compile(rf"(?<![\w.-]){re.escape(folder)}(?![\w.-])")
    given = (fields_of(call.arguments) for call in calls if folder in call.arguments)
    places = ("path", "workdir", "command", "patch")
    return any(named.search(str(each.get(place, ""))) for each in given for place in places)


def _todo_items(todos: object) -> list[tuple[str, str]]:
    items = [each for each in todos if isinstance(each, dict)] if isinstance(todos, list) else []
    return [
        (str(each.get("status")), str(each.get("content") or each.get("step"))) for each in items
    ]


def _newest_first(transcript: Transcript, kind: Kind, through: int | None) -> Iterator[Item]:
    entries = transcript.entries[:through]
    for ordinal in range(len(entries), 0, -1):
        if any(span.kind is kind for span in entries[ordinal - 1].spans):
            yield item_at(transcript, ordinal)


def _instructions_in(item: Item) -> Iterator[Instructions]:
    text = "".join(s.of(item.message.text) for s in item.spans if s.kind is Kind.INSTRUCTIONS)
    if item.message.role == "user":
        name = _SKILL_NAME.search(text)
        yield Instructions(item.position, item.ref, f"skill {name[1] if name else item.ref}", text)
        return
    skill, *files = FOLDER_FILE.split(text)
    if isinstance((fields := fields_of(skill)).get("content"), str):
        title = f"skill {fields.get('name')} {fields.get('file') or ''}".strip()
        yield Instructions(item.position, item.ref, title, fields["content"])
    for path, content in zip(files[::2], files[1::2], strict=True):
        folder = posixpath.dirname(path).removeprefix("~/")
        yield Instructions(item.position, item.ref, path, content, folder)
