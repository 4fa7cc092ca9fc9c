"""Read all that a damaged journal still holds into a sound one."""

from __future__ import annotations

import shutil
import sqlite3
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ..attribution.spans import Author, Kind
from ..journal import schema
from ..journal.database import APPLICATION_ID, Journal, home_of, translated
from ..journal.schema import MIGRATIONS, SCHEMA_VERSION, upgrade
from ..journal.sqlite import connect

_HEADER_BYTES = 100
_PAGE_BYTES = 4096
_TABLE_LEAF = 0x0D
_ENTRY = "type, name, tbl_name, rootpage, sql"
_MOST_ROWS_ON_A_PAGE = 1_000
_UNREADABLE = (sqlite3.Error, UnicodeDecodeError, MemoryError, OverflowError)
_TYPES = {"INTEGER": int, "REAL": float, "TEXT": str, "BLOB": bytes}
_APPLICATION = slice(68, 72)
_REMADE = ("generation", "vectors", "embedded", "vector_model", "reindexing")


def is_journal(path: Path) -> bool:
    """Tell whether a file is a journal, even a damaged one. This process must not have it open."""
    with path.open("rb") as file:
        stamp = file.read(_HEADER_BYTES)[_APPLICATION]
    return stamp == APPLICATION_ID.to_bytes(4, "big") or ".db.corrupt-" in path.name


@contextmanager
def salvaged(path: Path, folder: Path | None = None) -> Iterator[Journal]:
    """Open a temporary copy in today's format, with an empty index. The file is only read."""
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
    """Read the format from the header, or else infer it from the tables that the file names."""
    if 0 < source.version <= SCHEMA_VERSION:
        return int(source.version)
    named = source.names & schema.of_format(SCHEMA_VERSION).keys()
    return next(number for number, _ in MIGRATIONS if named <= schema.of_format(number).keys())


def _copy_branches(source: DamagedFile, db: sqlite3.Connection) -> None:
    """Copy the rows whose two stored copies agree: another may name someone else's message."""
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
    """Carry the id counters over, so that no id of a lost row is given out again."""
    counted = [*source.counters]
    counted += db.execute("SELECT 'messages', max(message) FROM branches").fetchall()
    for table, last in counted:
        if isinstance(last, int) and last < 2**32:
            db.execute("UPDATE sqlite_sequence SET seq = max(seq, ?) WHERE name = ?", [last, table])


def nonsense(db: sqlite3.Connection) -> dict[str, str]:
    """Return, by table, SQL for the rows that SQLite finds sound and we could not use."""
    authors, kinds = (tuple(each.value for each in names) for names in (Author, Kind))
    named = " UNION ".join(
        f"SELECT conversation FROM {t}" for t in ("sessions", "messages", "state")
    )
    conditions = {
        "state": "NOT json_valid(value)",
        "events": "NOT json_valid(body)",
        "checkpoints": "NOT json_valid(body)",
        "spans": f"author NOT IN {authors} OR kind NOT IN {kinds}",
        "branches": "typeof(message) != 'integer'"
        " OR ordinal NOT BETWEEN 1 AND 2 * (SELECT count(*) FROM branches)"
        f" OR conversation NOT IN ({named} UNION SELECT id FROM conversations)",
    }
    return {table: conditions[table] for table in schema.tables(db) if table in conditions}


class DamagedFile:
    """A reader of a damaged database's rows. It edits the file, so give it a copy."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._renew_header()
        self._db = self._connect()
        self.version = next(self.read("PRAGMA user_version"), (0,))[0]
        self._entries = list(self.read(f"SELECT {_ENTRY} FROM sqlite_master"))
        self.counters = list(self.read("SELECT name, seq FROM sqlite_sequence"))
        self._roots: dict[str, int] = {}
        # The schema is itself a table, and the way to some of its pages may be lost.
        self._write_schema([("table", "lost", "lost", 2, f"CREATE TABLE lost ({_ENTRY})")])
        self._entries += self._from_leaves("lost", f"{_ENTRY} FROM lost", [str, str, str, int, str])

    @property
    def names(self) -> set[str]:
        """Return the names of the tables and indexes whose definitions are left."""
        return {name for _, name, *_ in self._entries}

    def close(self) -> None:
        self._db.close()

    def read(self, sql: str, *parameters: object) -> Iterator[Any]:
        """Yield a query's rows up to the first that cannot be read."""
        with suppress(*_UNREADABLE):
            yield from self._db.execute(sql, parameters)

    def renew_schema(self, sound: sqlite3.Connection) -> None:
        """Write a sound schema, since a table with a damaged definition still has its rows."""
        roots = {key: root for _, name, _, root, sql in self._entries for key in (name, sql)}
        entries = []
        sql = f"SELECT {_ENTRY} FROM sqlite_master WHERE rootpage AND name NOT GLOB 'sqlite_*'"
        for kind, name, table, _, definition in sound.execute(sql):
            if isinstance(root := roots.get(name, roots.get(definition)), int) and root > 1:
                self._roots[name] = root
            entries.append((kind, name, table, self._roots.get(name, 2), definition))
        self._write_schema(entries)

    def rows(self, table: str, sound: sqlite3.Connection) -> Iterator[Sequence[Any]]:
        """Yield a table's readable rows, some of them twice. `sound` has its true definition."""
        columns = dict(sound.execute("SELECT name, type FROM pragma_table_info(?)", [table]))
        [(sql,)] = sound.execute("SELECT sql FROM sqlite_master WHERE name = ?", [table])
        select = f"{', '.join(columns)} FROM {table}"
        if "WITHOUT ROWID" not in sql:
            if table not in self._roots or not (yield from self._by_rowid(select)):
                yield from self._from_leaves(table, select, [_TYPES[t] for t in columns.values()])
            return
        # From both ends, and through each index, which holds the key's columns a second time.
        for order in ("ASC", "DESC") if table in self._roots else ():
            yield from self.read(f"SELECT {select} ORDER BY 1 {order}, 2 {order}")
        for (name,) in sound.execute("SELECT name FROM pragma_index_list(?)", [table]):
            if name in self._roots:
                yield from self.read(f"SELECT {select} INDEXED BY {name}")

    def _by_rowid(self, select: str) -> Generator[Sequence[Any], None, bool]:
        """Yield rows by rowid, stepping past bad pages. Return False if the rest is lost."""
        sql, at, misses = f"SELECT rowid, {select} NOT INDEXED WHERE rowid", 0, 0
        while misses < _MOST_ROWS_ON_A_PAGE:
            with suppress(*_UNREADABLE):
                for rowid, *row in self._db.execute(f"{sql} > ? ORDER BY rowid", [at]):
                    yield row
                    if at < rowid < at + _MOST_ROWS_ON_A_PAGE:  # else it may be damaged itself
                        at, misses = rowid, 0
                return True
            at, misses = at + 1, misses + 1
            yield from (row[1:] for row in self.read(f"{sql} = ?", at))
        return False

    def _from_leaves(self, table: str, select: str, types: list[type]) -> Iterator[Sequence[Any]]:
        """Recover a table whose inner pages are lost, by reading each likely leaf alone."""
        with self._path.open("rb") as file:
            pages = enumerate(iter(partial(file.read, _PAGE_BYTES), b""), 1)
            leaves = [number for number, page in pages if _columns_on(page) == len(types)]
        sql = "UPDATE sqlite_master SET rootpage = ? WHERE name = ?"
        for leaf in leaves:
            self._edit_schema(sql, [(leaf, table)])
            rows = self.read(f"SELECT {select} NOT INDEXED")
            yield from (row for row in rows if list(map(type, row)) == types)

    def _write_schema(self, entries: Sequence[Sequence[object]]) -> None:
        """Write these schema entries on an emptied first page, as that may be the damaged one."""
        self._db.close()
        with self._path.open("r+b") as file:
            file.seek(_HEADER_BYTES)
            empty = bytes([_TABLE_LEAF, 0, 0, 0, 0]) + _PAGE_BYTES.to_bytes(2, "big")
            file.write(empty.ljust(_PAGE_BYTES - _HEADER_BYTES, b"\0"))
        self._db = self._connect()
        self._edit_schema(f"INSERT INTO sqlite_master ({_ENTRY}) VALUES (?, ?, ?, ?, ?)", entries)

    def _edit_schema(self, sql: str, rows: Sequence[Sequence[object]]) -> None:
        with closing(self._db):
            for row in rows:
                list(self.read(sql, *row))
        self._db = self._connect()

    def _connect(self) -> sqlite3.Connection:
        db = connect(self._path.as_uri())
        db.text_factory = lambda raw: raw.decode("utf-8", "replace")
        db.execute("PRAGMA writable_schema = 1")  # then one bad entry does not stop the others
        with suppress(*_UNREADABLE):
            db.execute("PRAGMA synchronous = 0")
        return db

    def _renew_header(self) -> None:
        """Restore the header's fixed fields, which are the same in every journal."""
        self._path.touch()
        with self._path.open("r+b") as file:
            header = bytearray(file.read(_HEADER_BYTES).ljust(_HEADER_BYTES, b"\0"))
            sizes = _PAGE_BYTES.to_bytes(2, "big") + bytes([1, 1, 0, 64, 32, 32])
            header[:24] = b"SQLite format 3\0" + sizes
            header[28:40] = bytes(12)  # the size is then the file's, and no page is free
            header[44:60] = (4).to_bytes(4, "big") + bytes(8) + (1).to_bytes(4, "big")
            header[64:68] = bytes(4)
            file.seek(0)
            file.write(header)


def _columns_on(page: bytes) -> int:
    """Count the columns of a table leaf's first row; see sqlite.org/fileformat2.html."""
    if page[0] != _TABLE_LEAF:
        return 0
    cell = page[int.from_bytes(page[8:10], "big") :]
    # It begins with its size, its rowid and its header's size. A number ends in a byte below 128.
    ends = [at for at, byte in enumerate(cell[:160]) if byte < 0x80]
    if len(ends) < 3:
        return 0
    return sum(ends[2] < at < ends[2] + cell[ends[2]] for at in ends)
