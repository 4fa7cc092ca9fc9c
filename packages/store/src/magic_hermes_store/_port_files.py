"""The records that OpenCode's servers leave under `rpc/`, read as upstream's guard reads them."""

import json
import re
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

# Upstream's allowances, in seconds: for a process that started after its record, and for a
# record that may still be being written.
_START_TOLERANCE = 120
_JUNK_GRACE = 600
# The kernel reports start times from a boot time that is rounded to the second.
_CLOCK_ERROR = 2


@dataclass(frozen=True)
class PortFile:
    path: Path
    pid: int
    started_at: float | None
    written_at: float
    declared_kind: str

    def convinces_upstream(self, process_start: float, command: str) -> bool:
        if self.started_at is None:
            return bool(re.search("opencode|node|bun|electron", command, re.IGNORECASE))
        return process_start <= self.started_at + _START_TOLERANCE

    def was_written_by(self, process_start: float) -> bool:
        """Tell whether the process wrote this record.

        One that started later only reuses the PID.
        """
        return process_start <= (self.started_at or self.written_at) + _CLOCK_ERROR


def port_files(store: Path) -> list[PortFile]:
    return [record for record in map(_parse, _paths(store)) if record]


def junk_port_files(store: Path) -> list[Path]:
    """List the unreadable records that are recent enough to make upstream refuse a migration."""
    junk = []
    for path in _paths(store):
        with suppress(OSError):
            if not _parse(path) and time.time() - path.stat().st_mtime < _JUNK_GRACE:
                junk.append(path)
    return junk


def _paths(store: Path) -> list[Path]:
    folders = {store.parent.resolve(), store.resolve().parent}
    patterns = ("rpc/*/port", "rpc/*/port-*.json")
    return sorted(path for folder in folders for glob in patterns for path in folder.glob(glob))


def _parse(path: Path) -> PortFile | None:
    try:
        fields = json.loads(path.read_bytes())
        if not isinstance(fields, dict):
            # The oldest records hold only the port, and have the PID in their name.
            fields = {"port": fields, "pid": re.findall(r"^port-(\d+)", path.name)[0]}
        port, pid = int(fields["port"]), int(fields["pid"])
        started_at = _seconds(fields.get("started_at"))
        kind = str(fields.get("kind") or fields.get("harness") or "").strip().lower()
        record = PortFile(path, pid, started_at, path.stat().st_mtime, kind)
    except (OSError, ValueError, TypeError, LookupError, OverflowError):
        return None
    return record if pid > 0 and 0 < port < 65536 else None


def _seconds(milliseconds: object) -> float | None:
    is_time = isinstance(milliseconds, int | float) and milliseconds > 0
    return float(str(milliseconds)) / 1000 if is_time else None
