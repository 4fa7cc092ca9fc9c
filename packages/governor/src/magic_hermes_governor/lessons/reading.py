"""Find what no run has read, and the lines that stand for it: checkpoints and repeated commands."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from ..activity.steps import stored_steps
from ..checkpoints import latest_visible
from ..journal.messages import IS_ATTENDED, IS_CALL, Messages, StoredMessage
from ..language.periods import ALL_TIME
from ..language.similarity import is_number, key_words
from ..search.outdated import Outdated
from ..text import both_ends, storable

USER, NOTES, CALL = "user", "notes", "call"

_KINDS = ("goal", "done", "failed", "decided", "instruction")
_CALLS_READ = 1_000
_COMMAND_CHARS = 300
_MOST_COMMANDS, _MOST_TURNS = 8, 6
_IS_UNREAD = "m.id NOT IN (SELECT message FROM studied)"


class Excerpt(NamedTuple):
    """One masked line, which a proposal may quote."""

    ref: str
    voice: str
    text: str
    part_of: StoredMessage
    """The message that ends its checkpoint, or the prompt of its turn."""


class Unread(NamedTuple):
    last: StoredMessage
    """The last message of a conversation that lies in this scope."""
    messages: list[int]


def unread(messages: Messages) -> list[Unread]:
    """List this scope's attended conversations that have unread messages, latest first."""
    visible, parameters = messages.condition()
    rows = messages.journal.query(
        "SELECT b.conversation, max(ordinal), json_group_array(m.id) FROM conversations c"
        " CROSS JOIN branches b ON b.conversation = c.id CROSS JOIN messages m ON m.id = b.message"
        " WHERE c.owner IN (SELECT value FROM json_each(?)) AND m.scope = ?"
        f" AND {_IS_UNREAD} AND {IS_ATTENDED} AND {visible}"
        " GROUP BY c.id ORDER BY c.updated DESC, c.id",
        [json.dumps(messages.viewer.readers), messages.viewer.scope.key, *parameters],
    )
    return [
        Unread(last, json.loads(ids))
        for name, ordinal, ids in rows
        for last in messages.between(name, ordinal, ordinal)
    ]


def mark_read(messages: Messages, read: Iterable[int]) -> None:
    with messages.journal.transaction() as db:
        sql = "INSERT OR IGNORE INTO studied (message) VALUES (?)"
        db.executemany(sql, [[message] for message in read])


def checkpoint_excerpts(last: StoredMessage) -> list[Excerpt]:
    """Return a checkpoint's lines, but none that states a forgotten or corrected memory."""
    if not (found := latest_visible(last)):
        return []
    outdated, lines = Outdated(last.source), []
    for note in found.checkpoint.of_kind(*_KINDS):
        source = found.source_of(note)
        if source and not outdated.by(source, text := source.masked(note.text)):
            line = (
                (USER, source.speaker + text)
                if note.ref
                else (NOTES, str(note._replace(text=text)))
            )
            lines.append(Excerpt(source.ref, *line, found.anchor))
    return lines


def repeated_commands(messages: Messages) -> list[Excerpt]:
    """Return the successful commands of the turns that have most of them in common with others.

    Commands are alike if they differ only in numbers. There are none unless one is unread.
    """
    turns: dict[StoredMessage, dict[frozenset[str], Excerpt]] = {}
    calls = messages.during(ALL_TIME, f"{IS_CALL} AND {IS_ATTENDED}", _CALLS_READ)
    for step, call, _ in stored_steps(messages, calls):
        has_worked = step.command and not (step.failed or step.handle)
        is_here = call.scope == messages.viewer.scope.key
        if has_worked and is_here and (prompt := messages.prompt_of(call)):
            text = both_ends(" ".join(storable(call.masked(step.command)).split()), _COMMAND_CHARS)
            words = frozenset(word for word in key_words(text) if not is_number(word))
            turns.setdefault(prompt, {}).setdefault(words, Excerpt(call.ref, CALL, text, prompt))
    runs = Counter(words for commands in turns.values() for words in commands)
    shared = Counter({p: sum(runs[w] > 1 for w in commands) for p, commands in turns.items()})
    chosen = [prompt for prompt, count in shared.most_common(_MOST_TURNS) if count]
    if not any(messages.before(p, f"{_IS_UNREAD} AND ordinal = {p.ordinal}") for p in chosen):
        return []
    return [line for p in chosen for line in [*turns[p].values()][:_MOST_COMMANDS][::-1]]
