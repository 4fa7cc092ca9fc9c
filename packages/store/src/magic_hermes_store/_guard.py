"""Install, inspect and remove the trigger that keeps benign early returns out of the failures."""

import re
import sqlite3
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ._errors import StoreError
from ._historian import DAY, milliseconds_ago
from ._sqlite import definition, read, writable
from ._store import StrPath, installed_copy, locate_store
from ._trigger import REASON, TABLE, TRIGGER, TRIGGER_SQL, is_current, rehearse

RETIRES_AT_UPSTREAM: str | None = None
"""The first release of Magic Context that classifies these runs itself. There is none yet."""

# Upstream's index runs newest first. Oldest first follows the file, which a cold disk reads five
# times as fast; the LIMIT keeps SQLite from dropping the order.
_RECLASSIFIED = f"""
    SELECT coalesce(sum(failure_reason = :reason), 0) FROM (
        SELECT failure_reason FROM {TABLE} WHERE status = 'noop' AND created_at >= :since
        ORDER BY created_at LIMIT -1
    )
"""


@dataclass(frozen=True)
class GuardStatus:
    present: bool
    matches: bool
    reclassified_24h: int
    retires_at_upstream: str | None
    retired: bool
    """Whether the installed Magic Context has made the guard needless."""

    @property
    def state(self) -> Literal["active", "drifted", "absent"]:
        return "active" if self.matches else "drifted" if self.present else "absent"


def guard_status(path: StrPath | None = None) -> GuardStatus:
    store = locate_store(path)

    def query(connection: sqlite3.Connection) -> tuple[str | None, int]:
        _, trigger = _definitions(connection, store)
        counted = connection.execute(
            _RECLASSIFIED, {"since": milliseconds_ago(DAY), "reason": REASON}
        )
        return trigger, counted.fetchone()[0]

    trigger, reclassified = read(store, query)
    matches = trigger is not None and is_current(trigger)
    return GuardStatus(trigger is not None, matches, reclassified, RETIRES_AT_UPSTREAM, _retired())


def apply_guard(store: Path) -> Literal["installed", "repaired", "unchanged"]:
    table, trigger = read(store, lambda connection: _definitions(connection, store))
    if trigger and is_current(trigger):
        rehearse(table, trigger)
        return "unchanged"
    with writable(store) as connection:
        connection.execute("BEGIN IMMEDIATE")
        table, trigger = _definitions(connection, store)
        rehearse(table, TRIGGER_SQL)
        connection.execute(f"DROP TRIGGER IF EXISTS {TRIGGER}")
        connection.execute(TRIGGER_SQL)
        connection.execute("COMMIT")
    return "repaired" if trigger else "installed"


def remove_guard(store: Path) -> Literal["removed", "unchanged"]:
    if not read(store, lambda connection: definition(connection, "trigger", TRIGGER)):
        return "unchanged"
    with writable(store) as connection:
        connection.execute(f"DROP TRIGGER IF EXISTS {TRIGGER}")
    return "removed"


def _definitions(connection: sqlite3.Connection, store: Path) -> tuple[str, str | None]:
    table = definition(connection, "table", TABLE)
    if table is None:
        raise StoreError("not_a_store", f"{store} has no {TABLE} table")
    return table, definition(connection, "trigger", TRIGGER)


def _retired() -> bool:
    if RETIRES_AT_UPSTREAM is None or (copy := installed_copy()) is None:
        return False
    return _release(copy.version) >= _release(RETIRES_AT_UPSTREAM)


def _release(version: str) -> tuple[list[int], bool]:
    """Return a sort key under which a pre-release comes before its release."""
    return [int(part) for part in re.findall(r"\d+", version)[:3]], "-" not in version
