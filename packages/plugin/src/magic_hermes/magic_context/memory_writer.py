"""Change one project's memories. Every write is a call of upstream's own ctx_memory."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import magic_hermes_bridge as bridge
from magic_hermes_governor.errors import ToolError
from magic_hermes_governor.memory import PERSONAL
from magic_hermes_governor.viewer import Scope
from magic_hermes_store import StoreReader

from .identity import upstream_project

CallUpstream = Callable[[str, Mapping[str, Any]], bridge.ToolResult]

SHELL_SESSION = "magic-hermes-shell"
REVIVAL_MARK = "\N{WORD JOINER}"
"""Invisible. Upstream takes a memory for an archived one with the same words, and saves nothing."""

_NO_MODEL = bridge.Model("hermes", "none", 128_000, 8_000)
_FOR_PERSONAL = "CONSTRAINTS"
_ID = re.compile(r"\[ID: (\d+)")


class Refused(ToolError):
    """Upstream would not do it, and said why."""


def session_in(runtime: bridge.Runtime, scope: Scope, pool: bridge.Pool) -> CallUpstream:
    """Return a way to call upstream's tools in a scope where the caller has no conversation."""

    def call(name: str, arguments: Mapping[str, Any]) -> bridge.ToolResult:
        project, host = upstream_project(scope), bridge.Host()
        session = bridge.Session(runtime, SHELL_SESSION, project, _NO_MODEL, host, pool=pool)
        return session.call_tool([], name, arguments)

    return call


def passing_session(runtime: bridge.Runtime, scope: Scope) -> CallUpstream:
    """Give each call a sidecar of its own, so that no Dreamer stays behind without a model."""

    def call(name: str, arguments: Mapping[str, Any]) -> bridge.ToolResult:
        with bridge.Pool() as pool:
            return session_in(runtime, scope, pool)(name, arguments)

    return call


class MemoryWriter:
    def __init__(self, upstream: CallUpstream, store: StoreReader, project: str) -> None:
        self._upstream, self.store, self.project = upstream, store, project

    def write(self, content: str, category: str) -> int:
        """Save a memory, and return the store's id for it."""
        return self._saved(action="write", **self._words(content, category))

    def update(self, memory_id: int, content: str) -> None:
        self._call(action="update", ids=[memory_id], content=self._unlike_archived(content))

    def merge(self, memory_ids: Sequence[int], content: str, category: str) -> int:
        return self._saved(action="merge", ids=list(memory_ids), **self._words(content, category))

    def archive(self, memory_ids: Sequence[int]) -> None:
        self._call(action="archive", ids=list(memory_ids))

    def _words(self, content: str, category: str) -> dict[str, str]:
        known = _FOR_PERSONAL if category == PERSONAL else category
        return {"content": self._unlike_archived(content), "category": known}

    def _unlike_archived(self, content: str) -> str:
        rows = self.store.memories(self.project)
        archived = {_normal(row.content) for row in rows if not row.active}
        while _normal(content) in archived:
            content += REVIVAL_MARK
        return content

    def _saved(self, **arguments: object) -> int:
        answer = self._call(**arguments)
        named = _ID.search(answer) or re.search(r"(\d+)", answer)
        if row := named and self.store.memory(int(named[1])):
            return row.id
        raise Refused(f"nothing was saved; Magic Context answered {answer!r}")

    def _call(self, **arguments: object) -> str:
        result = self._upstream("ctx_memory", arguments)
        if result.is_error:
            raise Refused(f"Magic Context refused: {result.text.removeprefix('Error: ')}")
        return result.text


def _normal(content: str) -> str:
    return " ".join(content.lower().split())
