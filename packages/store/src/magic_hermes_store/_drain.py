"""Stop holders: ask, wait, then insist."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from ._holders import Holder
from ._port_files import port_files

GRACE_SECONDS = 10.0


def drain(store: Path, holders: Sequence[Holder]) -> list[Holder]:
    """Send SIGTERM and then SIGKILL to the holders that may be signalled, and return those."""
    allowed = [holder for holder in holders if holder.spared_because is None]
    signalled = [holder for holder in allowed if _signal(holder, psutil.Process.terminate)]
    wait_for_exit(signalled, GRACE_SECONDS)
    wait_for_exit([h for h in signalled if _signal(h, psutil.Process.kill)], GRACE_SECONDS)
    # A killed server cannot withdraw its record, and until its parent reaps it, which in a
    # container may be never, upstream takes it for alive.
    gone = {holder.pid for holder in signalled if _process(holder) is None}
    for record in port_files(store):
        if record.pid in gone:
            record.path.unlink(missing_ok=True)
    return signalled


def wait_for_exit(holders: Sequence[Holder], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while any(map(_process, holders)) and time.monotonic() < deadline:
        time.sleep(0.1)


def _signal(holder: Holder, send: Callable[[psutil.Process], None]) -> bool:
    with suppress(psutil.Error):
        if process := _process(holder):
            send(process)
            return True
    return False


def _process(holder: Holder) -> psutil.Process | None:
    """Return the holder's process, unless it has ended or its PID belongs to another."""
    with suppress(psutil.Error):
        process = psutil.Process(holder.pid)
        if process.create_time() == holder.started_at and process.status() != psutil.STATUS_ZOMBIE:
            return process
    return None
