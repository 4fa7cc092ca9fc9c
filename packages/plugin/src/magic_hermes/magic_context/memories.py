"""A scope's memories in the shared store. Every write is a call of upstream's own ctx_memory."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import magic_hermes_bridge as bridge
from magic_hermes_governor.errors import NotFound, ToolError
from magic_hermes_governor.journal import Fact, Kind
from magic_hermes_governor.memory import Scope
from magic_hermes_store import StoredFact, StoreReader

from .project import project_identity, upstream_project

_SESSION = "magic-hermes-shell"
_NO_MODEL = bridge.Model("hermes", "none", 128_000, 8_000)


def store_of(runtime: bridge.Runtime) -> StoreReader:
    return StoreReader(bridge.store_path(runtime.copy))


def as_fact(kind: Kind, stored: StoredFact) -> Fact:
    return Fact(stored.id, kind, stored.category, stored.content, True, stored.updated)


class MagicContextMemories:
    def __init__(self, runtime: bridge.Runtime, scope: Scope) -> None:
        self._runtime, self._scope, self._store = runtime, scope, store_of(runtime)

    def active(self) -> list[Fact]:
        return [as_fact("memory", each) for each in self._store.memories(self._project)]

    def get(self, fact_id: int) -> Fact:
        for memory in self.active():
            if memory.id == fact_id:
                return memory
        raise NotFound(f"there is no memory {fact_id} here")

    def write(self, content: str, category: str) -> Fact:
        return self._saved(self._call(action="write", content=content, category=category))

    def update(self, fact_id: int, content: str, category: str) -> Fact:
        self._call(action="update", ids=[fact_id], content=content)
        return self.get(fact_id)

    def merge(self, fact_ids: Sequence[int], content: str, category: str) -> Fact:
        category = category or self.get(fact_ids[0]).category
        return self._saved(
            self._call(action="merge", ids=list(fact_ids), content=content, category=category)
        )

    def retire(self, fact_ids: Sequence[int]) -> None:
        self._call(action="archive", ids=list(fact_ids), reason="forgotten by the user")

    @cached_property
    def _project(self) -> str:
        return project_identity(self._scope)

    def _saved(self, answer: str) -> Fact:
        named = re.search(r"\[ID: (\d+)", answer) or re.search(r"(\d+)", answer)
        if saved := named and self._store.memory(int(named[1])):
            return as_fact("memory", saved)
        # It matches a new memory against archived ones too, and then restores nothing.
        raise ToolError(
            f"nothing was saved; Magic Context answered {answer!r}. It does not bring back"
            " a forgotten memory: use other words or another --category"
        )

    def _call(self, **arguments: Any) -> str:
        project = upstream_project(self._scope)
        with bridge.Pool() as pool:
            session = bridge.Session(
                self._runtime, _SESSION, project, _NO_MODEL, bridge.Host(), pool=pool
            )
            result = session.call_tool([], "ctx_memory", arguments)
        if result.is_error:
            raise ToolError(f"Magic Context refused: {result.text.removeprefix('Error: ')}")
        return result.text
