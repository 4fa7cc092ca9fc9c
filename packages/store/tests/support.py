"""Small stand-ins for upstream's files, with only the columns that the toolkit reads."""

import json
import sqlite3
import threading
import time
from contextlib import closing, contextmanager

SCHEMA = """
CREATE TABLE schema_migrations (version INTEGER PRIMARY KEY);
CREATE TABLE memories (content TEXT);
CREATE TABLE session_meta (
    session_id TEXT PRIMARY KEY, harness TEXT, historian_failure_count INTEGER,
    historian_last_error TEXT, historian_last_failure_at INTEGER
);
CREATE TABLE historian_runs (
    id INTEGER PRIMARY KEY, status TEXT NOT NULL, failure_reason TEXT,
    chunk_end_ordinal INTEGER, unprocessed_from INTEGER, created_at INTEGER NOT NULL
);
INSERT INTO memories VALUES ('Deploys run on Tuesdays.');
"""


def make_store(path, lane=69, journal="WAL", page_size=4096):
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(
            f"PRAGMA page_size = {page_size}; PRAGMA journal_mode = {journal}; BEGIN; {SCHEMA}"
            f"INSERT INTO schema_migrations VALUES (1), ({lane}), (10000); COMMIT"
        )
    return path


def make_package(root, version="0.38.1", lane=79):
    (root / "dist").mkdir(parents=True)
    manifest = {"name": "@cortexkit/pi-magic-context", "version": version, "type": "module"}
    (root / "package.json").write_text(json.dumps(manifest))
    (root / "dist" / "index.js").write_text(f"var LATEST_SUPPORTED_VERSION = {lane};\n")
    return root


def sql(path, statement, *parameters):
    with closing(sqlite3.connect(path, isolation_level=None, timeout=60)) as connection:
        return connection.execute(statement, parameters).fetchall()


def memories(path):
    return [content for (content,) in sql(path, "SELECT content FROM memories ORDER BY rowid")]


def hours_ago(hours):
    return int((time.time() - hours * 3600) * 1000)


def add_run(path, status, reason=None, *, age=0, end=None, unprocessed=None):
    values = (status, reason, end, unprocessed, hours_ago(age))
    sql(path, "INSERT INTO historian_runs VALUES (NULL, ?, ?, ?, ?, ?)", *values)


def add_port_file(store, pid, **fields):
    path = store.parent / "rpc" / "project" / f"port-{pid}.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"port": 4096, "pid": pid, "started_at": hours_ago(0)} | fields))
    return path


def corrupt(path, table):
    """Overwrite the first page of `table`."""
    [(page,)] = sql(path, "SELECT rootpage FROM sqlite_master WHERE name = ?", table)
    with path.open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 4096)


def snapshot(folder):
    paths = sorted(folder.rglob("*"))
    return {path: path.is_file() and (path.read_bytes(), path.stat().st_mtime_ns) for path in paths}


@contextmanager
def writers(write, count=2):
    """Call `write` over and over in `count` threads, each at least once, and fail if it does."""
    done, started, errors = threading.Event(), threading.Barrier(count + 1), []

    def keep_writing():
        try:
            started.wait()
            write()
            while not done.wait(0.005):
                write()
        except sqlite3.Error as error:
            errors.append(error)

    threads = [threading.Thread(target=keep_writing) for _ in range(count)]
    for thread in threads:
        thread.start()
    try:
        started.wait()
        yield
    finally:
        done.set()
        for thread in threads:
            thread.join()
    assert errors == []
