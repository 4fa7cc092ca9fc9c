"""Find the processes that use a store, or that upstream believes do."""

import os
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import psutil

from ._harnesses import HolderKind, classify, copy_run_by, stores_for, upstream_takes_for_pi
from ._port_files import PortFile, port_files
from ._sqlite import companions

T = TypeVar("T")

_DECLARED_KINDS: dict[str, HolderKind] = {
    **dict.fromkeys(("pi", "pi harness", "omp", "oh-my-pi"), "pi"),
    **dict.fromkeys(("opencode", "opencode server", "server", "tui", "cli"), "opencode"),
    **dict.fromkeys(("opencode instance", "opencode instance (tui/cli)"), "opencode"),
}


@dataclass(frozen=True)
class Holder:
    pid: int
    kind: HolderKind
    name: str
    started_at: float
    age_seconds: int
    build: str | None
    build_replaced: bool
    """Its copy of Magic Context changed after it started, so it runs code that is gone."""
    evidence: tuple[str, ...]
    uses_store: bool
    named_by_upstream: bool
    spared_because: str | None
    """Why it must never be signalled."""


def find_holders(store: Path, suspects: Iterable[int] = ()) -> list[Holder]:
    """List the store's holders, including the `suspects` that upstream has named."""
    scan = _Scan(store, set(suspects))
    holders = []
    for pid in psutil.pids():
        with suppress(psutil.Error):
            if pid != os.getpid() and (holder := scan.examine(psutil.Process(pid))):
                holders.append(holder)
    return holders


def name_all(holders: Iterable[Holder]) -> str:
    return ", ".join(f"PID {holder.pid} ({holder.kind})" for holder in holders)


class _Scan:
    def __init__(self, store: Path, suspects: set[int]) -> None:
        self.store = store.resolve()
        self.files = {str(path) for path in (self.store, *companions(store))}
        self.records = port_files(store)
        self.suspects = suspects
        self.ancestors = {parent.pid for parent in psutil.Process().parents()}

    def examine(self, process: psutil.Process) -> Holder | None:
        argv = _unless_denied(process.cmdline) or []
        opened = {file.path for file in _unless_denied(process.open_files) or []}
        started = process.create_time()
        records = [record for record in self.records if record.pid == process.pid]
        found = {
            "open_file": bool(opened & self.files),
            "port_file": any(r.convinces_upstream(started, " ".join(argv)) for r in records),
            "process_name": upstream_takes_for_pi(argv),
            "refusal": process.pid in self.suspects,
        }
        own_records = [record for record in records if record.was_written_by(started)]
        kind = _kind(argv, own_records, found["open_file"]) if any(found.values()) else None
        if kind is None or process.status() == psutil.STATUS_ZOMBIE:
            return None
        environment = _unless_denied(process.environ) or {}
        expected = bool(own_records) or stores_for(environment) == {self.store}
        uses_store = found["open_file"] or (expected and not _has_a_store(opened))
        build, build_replaced = _build(kind, argv, environment, started)
        return Holder(
            pid=process.pid,
            kind=kind,
            # Node calls itself MainThread, so the executable says more.
            name=Path(_unless_denied(process.exe) or process.name()).name,
            started_at=started,
            age_seconds=max(0, int(time.time() - started)),
            build=build,
            build_replaced=build_replaced,
            evidence=tuple(source for source, seen in found.items() if seen),
            uses_store=uses_store,
            named_by_upstream=found["port_file"] or found["process_name"] or found["refusal"],
            spared_because=self._protection(process, kind, uses_store),
        )

    def _protection(
        self, process: psutil.Process, kind: HolderKind, uses_store: bool
    ) -> str | None:
        if process.pid in self.ancestors:
            return "it is an ancestor of this command"
        if _owner(process) != _owner(psutil.Process()):
            return "it belongs to another user"
        if kind == "unknown":
            return "it is not a known harness"
        return None if uses_store else "it does not use this store"


def _kind(argv: list[str], own_records: list[PortFile], has_store_open: bool) -> HolderKind:
    kind = classify(argv)
    if kind != "unknown" or not own_records:
        return kind
    # A bare record proves little: it may come from a container, where PIDs are numbered apart.
    fallback: HolderKind = "opencode" if has_store_open else "unknown"
    return _DECLARED_KINDS.get(own_records[0].declared_kind, fallback)


def _has_a_store(opened: set[str]) -> bool:
    return any(Path(path).name == "context.db" for path in opened)


def _build(
    kind: HolderKind, argv: list[str], environment: dict[str, str], started: float
) -> tuple[str | None, bool]:
    copy = copy_run_by(kind, argv, environment)
    if copy is None:
        return None, False
    # Installers set the modification time as they like. Start times can be a second early.
    replaced = (copy.root / "package.json").stat().st_ctime > started + 2
    return None if replaced else copy.version, replaced


def _owner(process: psutil.Process) -> object:
    if sys.platform == "win32":
        return _unless_denied(process.username)
    return process.uids().real


def _unless_denied(ask: Callable[[], T]) -> T | None:
    try:
        return ask()
    except (psutil.AccessDenied, OSError):
        return None
