"""What a conversation left open: todos, notes, a failing command, a turn that did not end."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ..activity.guidance import open_todos
from ..journal.facts import Fact
from ..journal.messages import IS_CALL, IS_PROMPT, IS_TODO_LIST, Messages, StoredMessage
from ..language.words import sentences
from ..message import fields_of
from .lines import Line
from .quoting import Quoter
from .requests import reply_text, words_in
from .work import Run, Work, failure_line

_ITEM_CHARS = 300
_MOST_ITEMS = 12
_MOST_FAILING = 3
_CALLS_SEARCHED = 200


def left_open(
    messages: Messages,
    quoter: Quoter,
    last: StoredMessage,
    works: Sequence[Work],
    notes: Sequence[Fact],
) -> list[Line]:
    """`last` is the conversation's last message, and `works` are newest first."""
    lines = [
        *_todos(messages, quoter, last, works),
        *_notes(messages, quoter, last, notes[-_MOST_ITEMS:]),
        *_failing(quoter, last, works),
        _last_turn(messages, quoter, last),
    ]
    return [line for line in lines if line]


def _todos(
    messages: Messages, quoter: Quoter, last: StoredMessage, works: Sequence[Work]
) -> list[Line | None]:
    lists = [work.todos[last.conversation] for work in works if last.conversation in work.todos]
    for row in messages.before(last, IS_TODO_LIST):
        lists.append((row, open_todos(fields_of(row.unmasked.text).get("todos"))))
    row, items = max(lists, key=lambda each: each[0].ordinal, default=(last, []))
    row = replace(row, role="tool")
    return [quoter.line("todo", item, row, _ITEM_CHARS) for item in items[:_MOST_ITEMS]]


def _notes(
    messages: Messages, quoter: Quoter, last: StoredMessage, notes: Sequence[Fact]
) -> Iterator[Line | None]:
    """A note's own ref expands only in its conversation, so the call that wrote it is cited."""
    written = {
        str(fields_of(call.arguments).get("content")).strip(): row
        for row in reversed(messages.before(last, IS_CALL, _CALLS_SEARCHED) if notes else [])
        for call in row.unmasked.calls
        if call.name == "ctx_note"
    }
    if any(note.content not in written for note in notes) and messages.has_moved(last):
        notes = [note for note in notes if note.content in written]  # the others may be private
    for note in notes:
        row = written.get(note.content) or replace(last, ref=note.ref, created=note.updated)
        yield quoter.line("note", note.content, replace(row, role="tool"), _ITEM_CHARS)


def _failing(quoter: Quoter, last: StoredMessage, works: Sequence[Work]) -> list[Line | None]:
    """One that failed once and was followed by others was most likely mistyped."""
    every: dict[str, list[Run]] = {}
    for work in works:
        for command, runs in work.runs.items():
            if runs[0].row.scope == last.scope:
                every.setdefault(command, []).extend(runs)
    its = [pair for pair in every.items() if pair[1][0].row.conversation == last.conversation]
    failing = [
        (command, runs)
        for at, (command, runs) in enumerate(its)
        if runs[0].failure and (at == 0 or runs[1:])
    ]
    return [failure_line(quoter, "failing", *each) for each in failing[:_MOST_FAILING]]


def _last_turn(messages: Messages, quoter: Quoter, last: StoredMessage) -> Line | None:
    for prompt in messages.before(last, IS_PROMPT):
        if not (reply := messages.reply_to(prompt)):
            return quoter.line("unanswered", words_in(prompt), prompt)
        text = reply_text(reply)
        if text.endswith(("?", "\uff1f", "\u061f")):
            closing = text.rpartition("\n\n")[2]
            return quoter.line("question", sentences(quoter.masked(closing, 10_000))[-1], reply)
    return None
