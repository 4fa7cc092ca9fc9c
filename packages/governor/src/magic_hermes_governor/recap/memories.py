"""Describe how memories changed. A forgotten one is named by its number alone."""

from __future__ import annotations

from collections.abc import Iterator

from ..journal.facts import Fact
from ..language.periods import Period
from ..memory.changes import Change, recent_changes
from ..viewer import ScopeKey
from .lines import Line, project_name
from .quoting import CORRECTED, Quoter
from .sources import Sources


def changes_during(sources: Sources, period: Period) -> list[tuple[Change, Fact]]:
    """List the period's changes, newest first, each with the memory as it is now."""
    found = {}
    for store in sources.memories:
        memories = {memory.id: memory for memory in store.all() if not store.threat_in(memory)}
        for change in recent_changes(store, period.since):
            if period.holds(change.after.created) and (memory := memories.get(change.after.fact)):
                found[memory.holder, change.name] = (change, memory)
    return sorted(found.values(), key=lambda pair: pair[0].after.created)[::-1]


def change_lines(quoter: Quoter, changes: list[tuple[Change, Fact]]) -> Iterator[Line]:
    for change, memory in changes:
        text = f"#{memory.id} {change.action}"
        if memory.active and change.after.active:
            text += f": {quoter.plain(change.after.content)}"
            if change.after.content != memory.content:
                text += CORRECTED
        yield Line("memory", text, memory.ref, change.after.created, "", _project_of(memory))


def memory_line(quoter: Quoter, memory: Fact, chars: int) -> Line:
    text = f"#{memory.id} {quoter.plain(memory.content, chars)}"
    if memory.is_observation:
        text += f" (observation, noted {memory.basis})"
    return Line("memory", text, memory.ref, memory.updated, "", _project_of(memory))


def group_of(memory: Fact) -> str:
    """Return the scope under which a recap lists this memory."""
    return "personal" if ScopeKey(memory.holder).kind == "personal" else memory.holder


def _project_of(memory: Fact) -> str:
    return project_name(group_of(memory))
