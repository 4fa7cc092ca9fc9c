"""Bring a store up to the installed copy's lane. Every schema change is upstream's own."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from magic_hermes_bridge import StoreRefused

from ._backup import Backup, backup
from ._drain import drain, wait_for_exit
from ._errors import StoreError
from ._holders import Holder, find_holders, name_all
from ._port_files import junk_port_files
from ._store import store_lane
from ._upstream import Upstream

# Each retry starts Node and may need a fresh backup, so it waits for the blockers to leave.
_LONGEST_PAUSE = 30.0
_SHORTEST_PAUSE = 2.0


@dataclass
class Migration:
    """One run of `db migrate`. Its fields say how far it got, also when `run` raises."""

    store: Path
    upstream: Upstream
    announce: Callable[[str], None]
    backup: Backup | None = None
    blockers: list[Holder] = field(default_factory=list)
    signalled: list[Holder] = field(default_factory=list)
    _backed_up_state: object = None

    def obstacles(self) -> list[Holder]:
        """List the holders that upstream would name, and our sidecars, which it cannot see."""
        holders = find_holders(self.store)
        return [h for h in holders if h.named_by_upstream or h.kind == "hermes-sidecar"]

    def run(self, *, wait: float, kill_blockers: bool) -> None:
        self._back_up()
        if kill_blockers:
            self._drain([h for h in self.obstacles() if h.kind == "hermes-sidecar"])
        refusal = self._attempt_for(wait)
        if refusal and kill_blockers and self._drain(self.blockers):
            refusal = self._attempt()
        if refusal:
            raise StoreError("blocked", self._explain(refusal, kill_blockers))
        if (lane := store_lane(self.store)) != self.upstream.package.lane:
            raise StoreError("upstream", f"Magic Context ran, but left {self.store} on lane {lane}")

    def _attempt_for(self, seconds: float) -> StoreRefused | None:
        deadline = time.monotonic() + seconds
        while (refusal := self._attempt()) and (left := deadline - time.monotonic()) > 0:
            self.announce(
                f"Waiting up to {left:.0f} s for {name_all(self.blockers) or 'the store'}"
            )
            if self.blockers:
                wait_for_exit(self.blockers, min(left, _LONGEST_PAUSE))
            else:
                time.sleep(min(left, _SHORTEST_PAUSE))
        return refusal

    def _attempt(self) -> StoreRefused | None:
        self._back_up()
        refusal = self.upstream.open_store()
        named = {blocker.pid for blocker in refusal.blockers} if refusal else set()
        self.blockers = [h for h in find_holders(self.store, named) if h.pid in named]
        return refusal

    def _back_up(self) -> None:
        """Keep one backup, with all that the blockers wrote before they left."""
        state = self._state()
        if self.backup and state == self._backed_up_state:
            return
        outdated = self.backup
        self.backup, self._backed_up_state = backup(self.store), state
        if outdated:
            outdated.path.unlink()
        self.announce(
            f"{'Replaced the backup with' if outdated else 'Backed up to'} {self.backup.path}"
        )

    def _state(self) -> object:
        state = []
        for path in (self.store, Path(f"{self.store.resolve()}-wal")):
            try:
                stat = path.stat()
            except FileNotFoundError:
                continue
            if stat.st_size:
                state.append((stat.st_size, stat.st_mtime_ns))
        return state

    def _drain(self, holders: list[Holder]) -> bool:
        signalled = drain(self.store, holders)
        if signalled:
            self.announce(f"Signalled {name_all(signalled)}")
        self.signalled += signalled
        return bool(signalled)

    def _explain(self, refusal: StoreRefused, drained: bool) -> str:
        refuses = f"Magic Context will not migrate {self.store}"
        if refusal.blockers:
            pids = ", ".join(f"PID {blocker.pid}" for blocker in refusal.blockers)
            drainable = not drained and any(h.spared_because is None for h in self.blockers)
            options = "--wait or --kill-blockers" if drainable else "--wait"
            return f"{refuses} because of {pids}; stop them, or use {options}"
        if junk := junk_port_files(self.store):
            return f"{refuses} until the unreadable {junk[0]} is removed or 10 minutes old"
        return f"{refuses}: {refusal.reason}"
