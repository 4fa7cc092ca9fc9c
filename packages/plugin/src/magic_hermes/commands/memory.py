"""`remember`, `forget` and `memories`."""

from __future__ import annotations

import re
import time
from collections.abc import Iterator, Sequence
from datetime import datetime, tzinfo
from typing import Any

from magic_hermes_governor.conversation import timestamp
from magic_hermes_governor.errors import NotFound
from magic_hermes_governor.journal import FACT_REF, Fact, Messages
from magic_hermes_governor.memory import (
    CATEGORIES,
    PERSONAL,
    Change,
    MemoryStore,
    checked_content,
    fact_line,
    history,
    recent_changes,
    undo,
)
from magic_hermes_governor.secrets import mask

from .caller import Caller
from .command import (
    USER,
    CommandError,
    CommandSpec,
    Option,
    Options,
    Result,
    Text,
    one_of,
    read_count,
)

_RECENT_DAYS = 7
_DAY_SECONDS = 86_400
_MEMORY_NAME = re.compile(rf"#?(\d{{1,15}})|(?=memory){FACT_REF.pattern}")
_CHANGE_NAME = re.compile(r"#?(\d{1,15})(?:\.(\d{1,9}))?")


def _remember(caller: Caller, options: Options) -> Result:
    typed = options.text.strip()
    content = checked_content(typed)  # before the journal is opened, and so created
    journal = caller.writable_journal
    caller.profile.keep(caller.viewer, journal)
    content = Messages(journal, caller.viewer).shown(content)
    store = caller.memories(journal)
    saved = store.write(content, PERSONAL if options.me else options.category)
    if content != typed:
        caller.warn("what looked like a credential was masked")
    lines = [f"Remembered in {saved.holder}:", _line(caller, saved)]
    for other in store.similar(saved):
        lines.append(f"If it replaces this one, `{caller.spell('forget')} {other.id}`:")
        lines.append(_line(caller, other))
    return Result(_memory_json(saved), lines)


REMEMBER = CommandSpec(
    _remember,
    [
        Text("text", "one fact", "TEXT", required=True, has_words=True, is_prose=True),
        Option(
            "--category",
            f"{', '.join(CATEGORIES)} (default: the first)",
            "NAME",
            one_of(CATEGORIES),
            default=CATEGORIES[0],
            exclusive=True,
        ),
        Option("--me", "about you: it holds in every project", exclusive=True),
        USER,
    ],
)


def _forget(caller: Caller, options: Options) -> Result:
    memory = _find(caller, caller.memories(caller.journal).active(), options.id)
    store = caller.memories(caller.writable_journal)  # only now, so a mistake creates no journal
    store.retire([_find(caller, store.active(), memory.ref).id])
    return Result(_memory_json(memory), [f"Forgotten in {memory.holder}:", _line(caller, memory)])


FORGET = CommandSpec(
    _forget, [Text("id", "a memory's number, or its ref", "ID", required=True), USER]
)


def _memories(caller: Caller, options: Options) -> Result:
    store = caller.memories(caller.journal)
    if options.undo is not None:
        return _undo(caller, store, options.undo)
    if options.history is not None:
        return _changes(caller, history(store, _find(caller, store.all(), options.history).id))
    if options.changes:
        found = recent_changes(store, time.time() - options.changes * _DAY_SECONDS)
        unchanged = Result([], [f"No memory changed in {options.changes} days."])
        return _changes(caller, found) if found else unchanged
    memories = sorted(store.all() if options.forgotten else store.active())
    return Result([*map(_memory_json, memories)], _listing(caller, store, memories))


MEMORIES = CommandSpec(
    _memories,
    [
        Option("--forgotten", "forgotten ones too", alias="--all", exclusive=True),
        Option("--history", "every version of that memory", "ID", exclusive=True),
        Option(
            "--changes",
            f"what changed lately, and who did it (default: {_RECENT_DAYS} days)",
            "DAYS",
            read_count,
            implied=_RECENT_DAYS,
            exclusive=True,
        ),
        Option("--undo", "take that change back, or its last", "ID[.VERSION]", exclusive=True),
        USER,
    ],
)


def _find(caller: Caller, memories: Sequence[Fact], name: str) -> Fact:
    """Return the memory with this number, or with this ref, which means that very wording."""
    if not (named := _MEMORY_NAME.fullmatch(name.strip())):
        raise CommandError(f"{name!r} is not a memory's number or ref")
    for memory in memories:
        if memory.ref == named[0] or memory.id == int(named[1] or 0):
            return memory
    listing = caller.spell("memories")
    raise NotFound(f"there is no memory {named[0]} in {caller.viewer.scope.key}; see `{listing}`")


def _undo(caller: Caller, store: MemoryStore, name: str) -> Result:
    if not (named := _CHANGE_NAME.fullmatch(name.strip())):
        raise CommandError(f"{name!r} is not a memory's number, or a change such as 12.3")
    _find(caller, store.all(), named[1])  # a mistake creates no journal
    version = int(named[2]) if named[2] else None
    touched = undo(caller.memories(caller.writable_journal), int(named[1]), version)
    lines = ["Undone. Now:", *(_line(caller, memory) for memory in touched)]
    return Result([*map(_memory_json, touched)], lines)


def _listing(caller: Caller, store: MemoryStore, memories: Sequence[Fact]) -> Iterator[str]:
    def lines_of(key: str) -> list[str]:
        return [_line(caller, memory) for memory in memories if memory.holder == key]

    yield from lines_of(caller.viewer.scope.key) or [f"No memories in {caller.viewer.scope.key}."]
    for scope in caller.viewer.other_scopes:
        if lines := lines_of(scope.key):
            yield from ("", f"From {scope.key}:", *lines)
    if caller.viewer.is_owner:
        for file in dict.fromkeys(entry.file for entry in store.host):
            yield from ("", f"In Hermes' {file}:")
            yield from (f"- {_flat(entry.content)}" for entry in store.host if entry.file == file)


def _changes(caller: Caller, changes: Sequence[Change]) -> Result:
    zone = caller.profile.search.zone
    lines = [line for change in changes for line in _change_lines(change, zone)]
    advice = f"`{caller.spell('memories')} --undo {changes[-1].name}` takes that change back."
    return Result([*map(_change_json, changes)], [*lines, advice])


def _change_lines(change: Change, zone: tzinfo | None) -> Iterator[str]:
    before, after = change
    when = datetime.fromtimestamp(after.created, zone).strftime("%Y-%m-%d %H:%M")
    what = f"merged into #{after.merged_into}" if change.action == "merged" else change.action
    who = f" by {after.author}" if after.author else ""
    source = " ".join(filter(None, [after.made_in, after.source]))
    yield f"{change.name}  {when}  {what}{who}" + (f" (in {source})" if source else "")
    if before and before.content != after.content:
        yield f"    was: {_flat(before.content)}"
    yield f"    {_flat(after.content)}"


def _line(caller: Caller, memory: Fact) -> str:
    return fact_line(memory, caller.profile.search.zone) + ("" if memory.active else " (forgotten)")


def _flat(text: str) -> str:
    return " ".join(mask(text).split())


def _memory_json(memory: Fact) -> dict[str, Any]:
    return {
        "id": memory.id,
        "category": memory.category,
        "text": mask(memory.content),
        "ref": memory.ref,
        "scope": memory.holder,
        "updated": timestamp(memory.updated),
        "active": memory.active,
    }


def _change_json(change: Change) -> dict[str, Any]:
    before, after = change
    return {
        "id": after.fact,
        "version": after.number,
        "action": change.action,
        "time": timestamp(after.created),
        "author": after.author or None,
        "session": after.made_in or None,
        "source": after.source or None,
        "category": after.category,
        "text": mask(after.content),
        "was": mask(before.content) if before else None,
    }
