"""Where a scope's memories are kept, as a shell command reaches them on each backend."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, Protocol

import magic_hermes_bridge as bridge
from magic_hermes_governor.journal.facts import Fact, Facts
from magic_hermes_governor.memory.scope import Scope
from magic_hermes_store import StoreError

from ..cli.context import CommandError, Context
from ..magic_context.project import StoreReader, project_identity
from ..magic_context.session import upstream_project

_SESSION = "magic-hermes-shell"
_NO_MODEL = bridge.Model("hermes", "none", 128_000, 8_000)
_SWITCHED_OFF = re.compile(rb"""enabled["']?\s*:\s*false""")


class MemoryStore(Protocol):
    def memories(self) -> list[Fact]:
        """Newest first. Looking writes nothing."""

    def remember(self, text: str, category: str) -> Fact: ...

    def forget(self, memory: Fact) -> None: ...


def open_shelf(context: Context, scope: Scope) -> MemoryStore:
    runtime = find_runtime(context)
    return MagicContextMemories(runtime, scope) if runtime else JournalMemories(context, scope)


def find_runtime(context: Context) -> bridge.Runtime | None:
    """The Magic Context that Hermes would run on. None means the embedded backend."""
    if context.settings.backend == "embedded":
        return None
    try:
        runtime = bridge.find_runtime()
        if _may_be_switched_off():
            with suppress(bridge.SidecarError, bridge.StoreRefused, bridge.UpstreamError):
                bridge.list_commands(runtime)  # on a throwaway store; raises if it is
    except bridge.Unavailable as error:
        if context.settings.backend == "magic-context":
            context.warn(f"using the embedded backend. {error}")
        return None
    return runtime


def store_of(runtime: bridge.Runtime) -> StoreReader:
    return StoreReader(bridge.store_path(runtime.copy))


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except (bridge.BridgeError, StoreError) as error:
        raise CommandError(str(error)) from error


class JournalMemories:
    def __init__(self, context: Context, scope: Scope) -> None:
        self._context, self._scope = context, scope

    def memories(self) -> list[Fact]:
        return Facts(self._context.journal, "memory", self._scope.key).active()

    def remember(self, text: str, category: str) -> Fact:
        return self._writable().write(text, category)

    def forget(self, memory: Fact) -> None:
        """By its words: a copy that was carried over to Magic Context has another number."""
        if same := [each.id for each in self.memories() if each.content == memory.content]:
            self._writable().retire(same)

    def _writable(self) -> Facts:
        return Facts(self._context.writable_journal, "memory", self._scope.key)


class MagicContextMemories:
    """Every write is a call of upstream's own ctx_memory."""

    def __init__(self, runtime: bridge.Runtime, scope: Scope) -> None:
        self._runtime, self._scope, self._store = runtime, scope, store_of(runtime)

    def memories(self) -> list[Fact]:
        with explained():
            return self._store.memories(project_identity(self._scope))

    def remember(self, text: str, category: str) -> Fact:
        answer = self._call(action="write", content=text, category=category)
        named = re.search(r"\d+", answer)
        with explained():
            saved = self._store.memory(int(named[0])) if named else None
        if saved is None:
            # It matches a new memory against archived ones too, and then restores nothing.
            raise CommandError(
                f"nothing was saved; Magic Context answered {answer!r}. It does not bring back"
                " a forgotten memory: use other words or another --category"
            )
        return saved

    def forget(self, memory: Fact) -> None:
        self._call(action="archive", ids=[memory.id], reason="forgotten by the user")

    def _call(self, **arguments: Any) -> str:
        project, pool = upstream_project(self._scope), bridge.Pool()
        session = bridge.Session(
            self._runtime, _SESSION, project, _NO_MODEL, bridge.Host(), pool=pool
        )
        try:
            with explained():
                result = session.call_tool([], "ctx_memory", arguments)
        finally:
            pool.close()
        if result.is_error:
            raise CommandError(f"Magic Context refused: {result.text.removeprefix('Error: ')}")
        return result.text


def _may_be_switched_off() -> bool:
    """Only upstream can say what its settings mean, and asking it leaves a cache file."""
    config = bridge.user_config_path()
    for path in (config, config.with_suffix(".json")):
        with suppress(OSError):
            return bool(_SWITCHED_OFF.search(path.read_bytes()))
    return False
