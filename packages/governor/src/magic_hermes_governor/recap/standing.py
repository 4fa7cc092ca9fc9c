"""Show where a conversation stands: by its checkpoint, and by quoting what came after that."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import islice

from ..activity.guidance import open_todos
from ..checkpoints import LABELS, VisibleCheckpoint, daily_checkpoints, latest_visible
from ..journal.messages import (
    IS_ATTENDED,
    IS_CALL,
    IS_PROMPT,
    IS_TODO_LIST,
    Messages,
    StoredMessage,
)
from ..language.periods import day_of, period_between
from ..message import fields_of
from .lines import Line, cited
from .quoting import Quoter
from .requests import reply_text, words_in
from .sources import Sources
from .work import Work

_NOTE_CHARS, _ITEM_CHARS = 600, 300
_MOST_ITEMS = 12
_MOST_RUNS = 4
_CALLS_SEARCHED = 200
_OPENING_AGE, _OPENING_CHOICES = "30d", 20
_OPENING_LINES = {"goal": 1, "done": 2, "failed": 2, "decided": 2, "open": 4, "next": 1}


def note_lines(quoter: Quoter, found: VisibleCheckpoint, kinds: Collection[str]) -> list[Line]:
    """Quote a checkpoint's notes of these kinds."""
    lines = []
    for note in found.checkpoint.of_kind(*kinds):
        if source := found.source_of(note):
            text = source.speaker + note.text if note.ref else note.text
            lines.append(quoter.line(note.kind, text, source, _NOTE_CHARS))
    return list(filter(None, lines))


def checkpoint_of(messages: Messages, conversation: str) -> list[Line]:
    """Quote a conversation's latest checkpoint, or nothing if the viewer may not see one."""
    found = next(map(latest_visible, messages.of_conversation(conversation, 1)), None)
    return note_lines(Quoter(messages), found, LABELS) if found else []


def opening_lines(sources: Sources) -> list[str]:
    """Return a few dated lines from the latest checkpoint in the viewer's scope."""
    messages, viewer = sources.messages, sources.messages.viewer
    period = period_between(_OPENING_AGE, "", sources.zone)
    for found in daily_checkpoints(messages, period, sources.zone, _OPENING_CHOICES):
        anchor = found.anchor
        if anchor.scope == viewer.scope.key and messages.before(anchor, IS_ATTENDED):
            quoter, day = (
                Quoter(messages, keeps_corrected=False),
                day_of(anchor.created, sources.zone),
            )
            lines = [
                cited(line).replace("- ", f"- {day} ", 1)
                for kind, most in _OPENING_LINES.items()
                for line in note_lines(quoter, found, [kind])[-most:]
            ]
            if lines and messages.after(anchor, IS_PROMPT):
                lines.append(f"- The conversation went on after these notes. [{anchor.ref}]")
            return lines
    return []


def latest_work(last: StoredMessage) -> Work:
    return Work(last.source, last.source.before(last, IS_CALL, _CALLS_SEARCHED))


def todo_lines(quoter: Quoter, last: StoredMessage, work: Work, after: int) -> list[Line]:
    """Quote the unfinished items of the latest todo list, if it was written after this ordinal."""
    lists = [(row, fields_of(row.unmasked.text)) for row in last.source.before(last, IS_TODO_LIST)]
    lists += [
        (result, step.fields)
        for step, _, result in work.steps
        if step.call.name == "todo"
        and "todos" in step.fields
        and result.conversation == last.conversation
    ]
    row, fields = max(lists, key=lambda each: each[0].ordinal, default=(last, {}))
    items = open_todos(fields.get("todos"))[:_MOST_ITEMS] if row.ordinal > after else []
    return list(filter(None, (quoter.line("todo", item, row, _ITEM_CHARS) for item in items)))


def saved_note_lines(sources: Sources, quoter: Quoter, last: StoredMessage) -> Iterator[Line]:
    """Quote the open notes. A note's own ref expands only in its conversation, so cite its call."""
    notes, messages = sources.open_notes(last.conversation)[-_MOST_ITEMS:], sources.messages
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
        if line := quoter.line("note", note.content, replace(row, role="tool"), _ITEM_CHARS):
            yield line


def run_lines(quoter: Quoter, last: StoredMessage, work: Work) -> list[Line]:
    """Quote the latest commands and background work, each oldest first, and pass no verdict."""
    kinds = (work.commands(quoter), work.background(quoter, last))
    return [line for lines in kinds for line in reversed([*islice(lines, _MOST_RUNS)])]


def last_turn(quoter: Quoter, last: StoredMessage) -> list[Line]:
    """Quote the last reply, or the last request if it has none."""
    line = None
    for prompt in last.source.before(last, IS_PROMPT):
        if reply := last.source.reply_to(prompt):
            line = quoter.line("closing", reply_text(reply), reply, _ITEM_CHARS)
        else:
            line = quoter.line("unanswered", words_in(prompt), prompt, _ITEM_CHARS)
    return [line] if line else []
