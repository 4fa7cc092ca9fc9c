"""The rows that can still be read from a damaged database. It must be a copy, as it is edited."""

from __future__ import annotations

import sqlite3
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Any

from ..journal.sqlite import connect

HEADER_BYTES = 100

_PAGE_BYTES = 4096
_TABLE_LEAF = 0x0D
_ENTRY = "type, name, tbl_name, rootpage, sql"
_MOST_ROWS_ON_A_PAGE = 1_000
_UNREADABLE = (sqlite3.Error, UnicodeDecodeError, MemoryError, OverflowError)
_TYPES = {"INTEGER": int, "REAL": float, "TEXT": str, "BLOB": bytes}


class DamagedFile:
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
        """Of the tables and indexes whose definitions are left."""
        return {name for _, name, *_ in self._entries}

    def close(self) -> None:
        self._db.close()

    def read(self, sql: str, *parameters: object) -> Iterator[Any]:
        """Up to the first row that cannot be read."""
        with suppress(*_UNREADABLE):
            yield from self._db.execute(sql, parameters)

    def renew_schema(self, sound: sqlite3.Connection) -> None:
        """A table whose definition is damaged has all its rows yet."""
        roots = {key: root for _, name, _, root, sql in self._entries for key in (name, sql)}
        entries = []
        sql = f"SELECT {_ENTRY} FROM sqlite_master WHERE rootpage AND name NOT GLOB 'sqlite_*'"
        for kind, name, table, _, definition in sound.execute(sql):
            if isinstance(root := roots.get(name, roots.get(definition)), int) and root > 1:
                self._roots[name] = root
            entries.append((kind, name, table, self._roots.get(name, 2), definition))
        self._write_schema(entries)

    def rows(self, table: str, sound: sqlite3.Connection) -> Iterator[Sequence[Any]]:
        """Some may come twice. `sound` has the table as it should be."""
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
        """Past a bad page, try each following rowid. False if that leads to no good page."""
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
        """The way to its pages is lost. Each that looks like one is read as the whole table."""
        with self._path.open("rb") as file:
            pages = enumerate(iter(partial(file.read, _PAGE_BYTES), b""), 1)
            leaves = [number for number, page in pages if _columns_on(page) == len(types)]
        sql = "UPDATE sqlite_master SET rootpage = ? WHERE name = ?"
        for leaf in leaves:
            self._edit_schema(sql, [(leaf, table)])
            rows = self.read(f"SELECT {select} NOT INDEXED")
            yield from (row for row in rows if list(map(type, row)) == types)

    def _write_schema(self, entries: Sequence[Sequence[object]]) -> None:
        """On a first page that is emptied, as it may be the damaged one."""
        self._db.close()
        with self._path.open("r+b") as file:
            file.seek(HEADER_BYTES)
            empty = bytes([_TABLE_LEAF, 0, 0, 0, 0]) + _PAGE_BYTES.to_bytes(2, "big")
            file.write(empty.ljust(_PAGE_BYTES - HEADER_BYTES, b"\0"))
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
        """Its fixed fields, which are the same in every journal."""
        self._path.touch()
        with self._path.open("r+b") as file:
            header = bytearray(file.read(HEADER_BYTES).ljust(HEADER_BYTES, b"\0"))
            sizes = _PAGE_BYTES.to_bytes(2, "big") + bytes([1, 1, 0, 64, 32, 32])
            header[:24] = b"SQLite format 3\0" + sizes
            header[28:40] = bytes(12)  # the size is then the file's, and no page is free
            header[44:60] = (4).to_bytes(4, "big") + bytes(8) + (1).to_bytes(4, "big")
            header[64:68] = bytes(4)
            file.seek(0)
            file.write(header)


def _columns_on(page: bytes) -> int:
    """How many the first row of a table's leaf has; see sqlite.org/fileformat2.html."""
    if page[0] != _TABLE_LEAF:
        return 0
    cell = page[int.from_bytes(page[8:10], "big") :]
    # It begins with its size, its rowid and its header's size. A number ends in a byte below 128.
    ends = [at for at, byte in enumerate(cell[:160]) if byte < 0x80]
    if len(ends) < 3:
        return 0
    return sum(ends[2] < at < ends[2] + cell[ends[2]] for at in ends)
