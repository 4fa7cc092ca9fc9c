"""Read all that a damaged journal still holds, into a sound one."""

from __future__ import annotations

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from ..attribution.spans import Author, Kind
from ..journal import schema
from ..journal.database import APPLICATION_ID, Journal, home_of, translated
from ..journal.schema import MIGRATIONS, SCHEMA_VERSION, upgrade
from ..journal.sqlite import connect
from .damaged import HEADER_BYTES, DamagedFile

_APPLICATION = slice(68, 72)
_REMADE = ("generation", "vectors", "embedded", "vector_model", "reindexing")


def is_journal(path: Path) -> bool:
    """Also for a damaged one. Do not ask of a file that this process has open."""
    with path.open("rb") as file:
        stamp = file.read(HEADER_BYTES)[_APPLICATION]
    return stamp == APPLICATION_ID.to_bytes(4, "big") or ".db.corrupt-" in path.name


@contextmanager
def salvaged(path: Path, folder: Path | None = None) -> Iterator[Journal]:
    """A temporary journal in today's format, with an empty index. The file is only read."""
    with ExitStack() as stack:
        with translated(path):
            scratch = Path(stack.enter_context(TemporaryDirectory(prefix=".salvage-", dir=folder)))
            for suffix in ("", "-wal", "-journal"):
                with suppress(FileNotFoundError):
                    # Closed last, since that drops the locks which this process has on the file.
                    part = stack.enter_context(Path(f"{path}{suffix}").open("rb"))
                    with (scratch / f"damaged{suffix}").open("wb") as copy:
                        shutil.copyfileobj(part, copy)
            _rebuild(scratch / "damaged", scratch / "journal.db", home_of(path))
        yield stack.enter_context(closing(Journal.open(scratch / "journal.db")))


def _rebuild(damaged: Path, sound: Path, home: Path) -> None:
    sound.touch(mode=0o600)
    with closing(DamagedFile(damaged)) as source, closing(connect(sound.as_uri())) as db:
        version = _format_of(source)
        db.execute("BEGIN")
        with db:
            db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
            upgrade(db, 0, None, until=version)
            source.renew_schema(db)
            for table, columns in schema.tables(db).items():
                if table == "branches":
                    _copy_branches(source, db)
                elif table not in _REMADE:
                    values = ", ".join("?" * len(columns))
                    insert = f"INSERT OR IGNORE INTO {table} VALUES ({values})"
                    db.executemany(insert, source.rows(table, db))
            _keep_counters(source, db)
            for table, condition in nonsense(db).items():
                db.execute(f"DELETE FROM {table} WHERE {condition}")
            upgrade(db, version, home)


def _format_of(source: DamagedFile) -> int:
    """If its header no longer says, the first that has all the tables which it still names."""
    if 0 < source.version <= SCHEMA_VERSION:
        return int(source.version)
    named = source.names & schema.of_format(SCHEMA_VERSION).keys()
    return next(number for number, _ in MIGRATIONS if named <= schema.of_format(number).keys())


def _copy_branches(source: DamagedFile, db: sqlite3.Connection) -> None:
    """Each row is stored twice. Where the two disagree, either may name someone else's message."""
    db.execute("CREATE TEMP TABLE seen (conversation, ordinal, message)")
    db.executemany("INSERT INTO seen VALUES (?, ?, ?)", source.rows("branches", db))
    db.execute(
        "INSERT OR IGNORE INTO branches (conversation, ordinal, message)"
        " SELECT conversation, ordinal, message FROM seen"
        " GROUP BY conversation, ordinal HAVING count(DISTINCT message) = 1"
        " INTERSECT SELECT conversation, ordinal, message FROM seen"
        " GROUP BY conversation, message HAVING count(DISTINCT ordinal) = 1"
    )


def _keep_counters(source: DamagedFile, db: sqlite3.Connection) -> None:
    """So that no id of a lost row is given out again."""
    counted = [*source.counters]
    counted += db.execute("SELECT 'messages', max(message) FROM branches").fetchall()
    for table, last in counted:
        if isinstance(last, int) and last < 2**32:
            db.execute("UPDATE sqlite_sequence SET seq = max(seq, ?) WHERE name = ?", [last, table])


def nonsense(db: sqlite3.Connection) -> dict[str, str]:
    """By table, SQL for the rows that SQLite finds sound and we could not use."""
    authors, kinds = (tuple(each.value for each in names) for names in (Author, Kind))
    named = " UNION ".join(
        f"SELECT conversation FROM {t}" for t in ("sessions", "messages", "state")
    )
    conditions = {
        "state": "NOT json_valid(value)",
        "events": "NOT json_valid(body)",
        "spans": f"author NOT IN {authors} OR kind NOT IN {kinds}",
        "branches": "typeof(message) != 'integer'"
        " OR ordinal NOT BETWEEN 1 AND 2 * (SELECT count(*) FROM branches)"
        f" OR conversation NOT IN ({named} UNION SELECT id FROM conversations)",
    }
    return {table: conditions[table] for table in schema.tables(db) if table in conditions}
