"""A bounded set of sidecars: started when needed and gone when idle.

Upstream reads some settings only from the folder that it starts in. So a project with a config
file has a sidecar to itself, and all the others share one.
"""

from __future__ import annotations

import atexit
import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from weakref import WeakSet

from ._environment import Site, shared_site
from ._errors import BridgeError, SidecarError, SidecarTimeout
from ._peer import Deadline, logger
from ._runtime import Runtime
from ._settings import project_stamp, user_stamp
from ._sidecar import STOP_SECONDS, Sidecar

_Key = tuple[Runtime, Path | None, Site]
_BETWEEN_CHILDREN_SECONDS = 10
_pools: WeakSet[Pool] = WeakSet()


class Pool:
    """Sessions use one process-wide pool unless they are given another.

    A sidecar that has not answered `hung_seconds` after a caller gave up is killed. One that
    failed to start is not tried again for `retry_seconds`; callers get the same error at once.
    One whose config files have changed is replaced as soon as it has no work.
    `quiet_seconds` shortens the two minutes for which upstream puts off its Dreamer and its
    message index after it loads.
    """

    def __init__(
        self,
        *,
        limit: int = 4,
        idle_seconds: float = 600,
        hung_seconds: float = 60,
        retry_seconds: float = 30,
        quiet_seconds: float | None = None,
    ) -> None:
        self._limit = limit
        self._idle_seconds = idle_seconds
        self._hung_seconds = hung_seconds
        self._retry_seconds = retry_seconds
        self._quiet_seconds = quiet_seconds
        self._reset()
        _pools.add(self)

    def __enter__(self) -> Pool:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def pids(self) -> list[int]:
        """List the process ids of the running sidecars, including those that are exiting."""
        with self._changed:
            everyone = [*self._sidecars.values(), *self._leaving]
        return [sidecar.process.pid for sidecar in everyone if sidecar.process.running]

    def set_clock(self, seconds_ahead: float) -> None:
        """Let the sidecars finish their work, and then set their clocks ahead, for a replay."""
        for sidecar in list(self._sidecars.values()):
            sidecar.call("set_clock", {"secondsAhead": seconds_ahead}, Deadline(self._hung_seconds))

    def close(self) -> None:
        """Stop every sidecar and wait for it. A later call starts a new one."""
        with self._changed:
            for key in list(self._sidecars):
                self._retire(key)
            self._failures.clear()
            leaving = list(self._leaving)
            self._changed.notify_all()
        for sidecar in leaving:
            sidecar.stop()

    def _reset(self) -> None:
        self._changed = threading.Condition()
        self._sidecars: dict[_Key, Sidecar] = {}
        self._leaving: dict[Sidecar, float] = {}
        self._failures: dict[_Key, tuple[float, BridgeError]] = {}
        self._supervised = False

    def _site(self, runtime: Runtime) -> Site:
        return shared_site(runtime.copy)

    def _key(self, runtime: Runtime, project: Path) -> _Key:
        return (runtime, project if project_stamp(project) else None, self._site(runtime))

    def _running(self, runtime: Runtime, project: Path) -> Sidecar | None:
        sidecar = self._sidecars.get(self._key(runtime, project))
        return sidecar if sidecar and sidecar.process.running else None

    @contextmanager
    def _borrow(self, runtime: Runtime, project: Path, deadline: Deadline) -> Iterator[Sidecar]:
        """Lend out the project's sidecar, with upstream loaded."""
        key, settings, own_settings = (
            self._key(runtime, project),
            user_stamp(),
            project_stamp(project),
        )
        with self._changed:
            for each in self._sidecars.values():
                loaded = (each.user_stamp, each.projects.get(project, own_settings))
                each.is_outdated |= loaded != (settings, own_settings)
            sidecar = self._find_or_start(key, project, deadline)
            sidecar.projects.setdefault(project, own_settings)
            sidecar.users += 1
        try:
            self._await_start(key, sidecar, deadline)
            yield sidecar
        finally:
            with self._changed:
                sidecar.users -= 1
                sidecar.used_at = time.monotonic()
                self._changed.notify_all()

    def _await_start(self, key: _Key, sidecar: Sidecar, deadline: Deadline) -> None:
        try:
            sidecar.handshake(deadline)
        except SidecarTimeout:
            raise
        except BridgeError as error:
            with self._changed:
                if self._sidecars.get(key) is sidecar:
                    self._failures[key] = (time.monotonic() + self._retry_seconds, error)
                    self._retire(key)
            raise

    def _find_or_start(self, key: _Key, project: Path, deadline: Deadline) -> Sidecar:
        while True:
            self._sweep()
            if key in self._sidecars:
                return self._sidecars[key]
            if key in self._failures:
                raise self._failures[key][1].with_traceback(None)
            if len(self._sidecars) < self._limit or self._make_room():
                break
            if not self._changed.wait(deadline.remaining):
                raise SidecarTimeout(f"All {self._limit} Magic Context sidecars are busy.")
        self._sidecars[key] = Sidecar(key[0], project, key[2], self._quiet_seconds)
        if not self._supervised:
            self._supervised = True
            threading.Thread(target=self._supervise, name="magic-hermes pool", daemon=True).start()
        return self._sidecars[key]

    def _make_room(self) -> bool:
        """Retire the sidecar that has been unused longest, preferring one with no children."""
        unused = {
            key: (sidecar.peer.serving, sidecar.used_at)
            for key, sidecar in self._sidecars.items()
            if not sidecar.users
        }
        if unused:
            self._retire(min(unused, key=unused.__getitem__))
        return bool(unused)

    def _retire(self, key: _Key) -> None:
        sidecar = self._sidecars.pop(key)
        sidecar.process.ask_to_stop()
        self._leaving[sidecar] = time.monotonic()

    def _sweep(self) -> None:
        now = time.monotonic()
        self._failures = {
            key: failure for key, failure in self._failures.items() if failure[0] > now
        }
        for key, sidecar in list(self._sidecars.items()):
            if sidecar.is_hung(self._hung_seconds):
                logger.warning("Killing sidecar %d, which does not answer.", sidecar.process.pid)
                sidecar.peer.fail(SidecarError("The Magic Context sidecar stopped answering."))
                sidecar.process.stop(grace=0)
            if not sidecar.process.running or self._is_idle(sidecar, now):
                self._retire(key)
        for sidecar, since in list(self._leaving.items()):
            if now - since > STOP_SECONDS:
                sidecar.process.stop(grace=0)
            if not sidecar.process.running:
                del self._leaving[sidecar]

    def _is_idle(self, sidecar: Sidecar, now: float) -> bool:
        awaited = any(not call.abandoned_at for call in sidecar.peer.unanswered())
        if sidecar.users or sidecar.peer.serving or awaited:
            return False
        # Upstream's own timers keep calling, and are no use of ours.
        unused = now - sidecar.used_at > self._idle_seconds
        pause = min(self._idle_seconds, _BETWEEN_CHILDREN_SECONDS)
        return sidecar.is_outdated or (unused and now - sidecar.peer.active_at > pause)

    def _supervise(self) -> None:
        while True:
            time.sleep(min(2, self._idle_seconds / 2, self._hung_seconds / 2))
            with self._changed:
                self._sweep()
                self._changed.notify_all()
                if not self._sidecars and not self._leaving:
                    self._supervised = False
                    return


class PoolAtSite(Pool):
    """A pool whose sidecars stay away from the shared store."""

    def __init__(self, site: Site, *, quiet_seconds: float) -> None:
        super().__init__(quiet_seconds=quiet_seconds)
        self._fixed_site = site

    def _site(self, runtime: Runtime) -> Site:
        return self._fixed_site


def _close_all() -> None:
    for pool in list(_pools):
        pool.close()


def _forget_all() -> None:
    """Forget the parent's sidecars after a fork, which has none of their threads."""
    for pool in _pools:
        pool._reset()


atexit.register(_close_all)
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_forget_all)
_shared = Pool()


def shared_pool() -> Pool:
    """Return the process-wide pool."""
    return _shared
