"""`remember`, `forget` and `memories`."""

from __future__ import annotations

import re
import time
from collections.abc import Iterator, Sequence
from datetime import datetime, tzinfo
from typing import Any

from magic_hermes_governor.conversation import timestamp
from magic_hermes_governor.errors import NotFound
from magic_hermes_governor.journal import FACT_REF, INSISTED, SAID, Fact, Messages
from magic_hermes_governor.language import expiry
from magic_hermes_governor.memory import (
    CATEGORIES,
    PERSONAL,
    Change,
    HoldsCredential,
    MemoryStore,
    fact_line,
    history,
    recent_changes,
    refuse_credential,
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
    category = PERSONAL if options.me else options.category
    until = expiry(options.until, caller.profile.search.zone) if options.until else 0.0
    basis = INSISTED if options.force else SAID
    if not _is_person(caller, required=options.force or options.pin):
        basis = "by the model, in a shell"
    store = caller.memories(caller.journal)  # a refusal creates no journal
    insist = f"a person can insist with `{caller.spell('remember')} --force`"
    try:
        if not options.force:
            refuse_credential(options.text, Messages(caller.journal, caller.viewer))
        wording = store.checked(options.text, category, basis)
    except HoldsCredential as refusal:
        raise CommandError(f"{refusal}; {insist}") from None
    if options.pin and not store.has_room_to_pin(wording.content):
        raise CommandError("nothing was saved: the pinned memories would fill too much of a prompt")
    caller.profile.keep(caller.viewer, caller.writable_journal)
    store = caller.memories(caller.writable_journal)
    saved = store.mark(store.write(*wording)._replace(pinned=options.pin, until=until))
    if saved.shown != saved.content:
        caller.warn(f"it is saved as typed, but shown with a possible password masked; {insist}")
    lines = [f"Remembered in {saved.holder}:", memory_line(caller, saved)]
    for other in store.similar(saved):
        lines.append(f"If it replaces this one, `{caller.spell('forget')} {other.id}`:")
        lines.append(memory_line(caller, other))
    return Result(memory_json(saved), lines)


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
        Option("--pin", "keep it in every prompt"),
        Option("--until", "forget it after that day, or after 12h, 3d or 2w", "DATE"),
        Option("--force", "save it, and show it to the model, even if it holds a credential"),
        USER,
    ],
    tries=5,
)


def _forget(caller: Caller, options: Options) -> Result:
    _is_person(caller)
    memory = _find(caller, _kept(caller.memories(caller.journal)), options.id)
    store = caller.memories(caller.writable_journal)  # only now, so a mistake creates no journal
    store.retire([_find(caller, _kept(store), memory.ref).id])
    return Result(
        memory_json(memory), [f"Forgotten in {memory.holder}:", memory_line(caller, memory)]
    )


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
    memories = sorted(store.all() if options.forgotten else _kept(store))
    return Result([*map(memory_json, memories)], _listing(caller, store, memories))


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


def _is_person(caller: Caller, *, required: bool = False) -> bool:
    """Say whether a person gave this command. A model's is refused if changes need approval."""
    try:
        caller.require_person()
    except CommandError:
        if required or caller.profile.memory_host.needs_approval():
            raise
        return False
    return True


def _kept(store: MemoryStore) -> list[Fact]:
    """Return the memories that are in force, with those that are withheld from the model."""
    return [memory for memory in store.all() if memory.is_current]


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
    _is_person(caller)
    _find(caller, store.all(), named[1])  # a mistake creates no journal
    version = int(named[2]) if named[2] else None
    touched = undo(caller.memories(caller.writable_journal), int(named[1]), version)
    lines = ["Undone. Now:", *(memory_line(caller, memory) for memory in touched)]
    return Result([*map(memory_json, touched)], lines)


def _listing(caller: Caller, store: MemoryStore, memories: Sequence[Fact]) -> Iterator[str]:
    def lines_of(key: str) -> list[str]:
        return [memory_line(caller, memory) for memory in memories if memory.holder == key]

    yield from lines_of(caller.viewer.scope.key) or [f"No memories in {caller.viewer.scope.key}."]
    for scope in caller.viewer.other_scopes:
        if lines := lines_of(scope.key):
            yield from ("", f"From {scope.key}:", *lines)
    if caller.viewer.is_owner:
        for file in dict.fromkeys(entry.file for entry in store.host_entries):
            yield from ("", f"In Hermes' {file}:")
            yield from (
                f"- {_flat(entry.content)}" for entry in store.host_entries if entry.file == file
            )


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


def memory_line(caller: Caller, memory: Fact) -> str:
    line = fact_line(memory, caller.profile.search.zone)
    if not memory.is_current:
        return f"{line} (forgotten)"
    threat = caller.profile.memory_host.threat_in(memory.content)
    return f"{line} (withheld from the model: Hermes' scan finds {threat})" if threat else line


def _flat(text: str) -> str:
    return " ".join(mask(text).split())


def memory_json(memory: Fact) -> dict[str, Any]:
    return {
        "id": memory.id,
        "category": memory.category,
        "text": memory.shown,
        "ref": memory.ref,
        "scope": memory.holder,
        "updated": timestamp(memory.updated),
        "active": memory.is_current,
        "basis": "user" if memory.is_users else "observation" if memory.basis else None,
        "noted": memory.basis if memory.is_observation else None,
        "from": memory.said_by or None,
        "pinned": memory.pinned,
        "until": timestamp(memory.until) if memory.until else None,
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
