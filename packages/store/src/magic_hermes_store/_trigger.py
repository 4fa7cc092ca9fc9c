"""The guard's trigger, and a rehearsal of its contract on a throwaway store."""

import re
import sqlite3
from contextlib import closing

from ._errors import StoreError

TABLE = "historian_runs"
TRIGGER = "mh_historian_classification_guard"
# Deployed stores and their monitors carry this text, so it cannot change.
REASON = "unclassified historian early-return (magic-hermes classification guard v1)"

# SQLite checks every trigger at each ALTER TABLE. Naming another table here, to tell real
# failures apart, could therefore fail one of upstream's migrations.
TRIGGER_SQL = f"""\
CREATE TRIGGER {TRIGGER}
AFTER INSERT ON {TABLE}
WHEN NEW.status = 'failed' AND NEW.failure_reason IS NULL
BEGIN
  UPDATE {TABLE}
  SET status = 'noop', failure_reason = '{REASON}'
  WHERE rowid = NEW.rowid;
END"""

_Run = tuple[str, str | None]
_UNREASONED: _Run = ("failed", None)
_UNTOUCHED: list[_Run] = [("failed", "timeout"), ("failed", ""), ("success", None), ("noop", None)]


def is_current(sql: str) -> bool:
    """Tell whether `sql` is our trigger, apart from layout, case and the quoting of names."""
    return _tokens(sql) == _tokens(TRIGGER_SQL)


def rehearse(table_sql: str, trigger_sql: str) -> None:
    """Raise unless the trigger, on an empty copy of the table, changes exactly what it should."""
    with closing(sqlite3.connect(":memory:")) as scratch:
        try:
            scratch.execute(table_sql)
            _insert(scratch, [_UNREASONED])
            scratch.execute(trigger_sql)
            _insert(scratch, [*_UNTOUCHED, _UNREASONED])
            found = scratch.execute(f"SELECT status, failure_reason FROM {TABLE} ORDER BY rowid")
            if found.fetchall() == [_UNREASONED, *_UNTOUCHED, ("noop", REASON)]:
                return
            cause = "it changed the wrong rows"
        except sqlite3.Error as error:
            cause = str(error)
    raise StoreError("contract", f"the guard failed its check on a throwaway store: {cause}")


def _insert(scratch: sqlite3.Connection, runs: list[_Run]) -> None:
    others = f"""
        SELECT name FROM pragma_table_info('{TABLE}')
        WHERE "notnull" AND dflt_value IS NULL AND NOT pk AND name != 'status'
    """
    required = ['"{}"'.format(name.replace('"', '""')) for (name,) in scratch.execute(others)]
    columns = ", ".join(["status", "failure_reason", *required])
    values = "?, ?" + ", 1" * len(required)
    scratch.executemany(f"INSERT INTO {TABLE} ({columns}) VALUES ({values})", runs)


def _tokens(sql: str) -> list[str]:
    tokens = re.findall(r"""'[^']*'|\w+|[^\s"]""", sql)
    return [token if token.startswith("'") else token.lower() for token in tokens]
