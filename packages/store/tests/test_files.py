"""Every command, on every kind of file that it can be pointed at."""

import sqlite3
from contextlib import closing

import pytest

from magic_hermes_store import (
    StoreError,
    _sqlite,
    check_integrity,
    guard_status,
    historian_failures,
    partial_successes,
    store_lane,
)

from .support import corrupt, make_store, memories, snapshot, sql

LOOKING = [
    ("db", "status"),
    ("db", "blockers"),
    ("db", "migrate", "--dry-run"),
    ("guard", "status"),
]
OPENING = [
    ("db", "status"),
    ("db", "backup"),
    ("db", "migrate"),
    ("guard", "status"),
    ("guard", "apply"),
    ("guard", "remove"),
]


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(_sqlite, "BUSY_TIMEOUT", 0.05)


def files(folder):
    return {path: state for path, state in snapshot(folder).items() if state}


def assert_error(cli, command, path, kind, says):
    text, data = cli(*command, "--db", path), cli(*command, "--db", path, "--json")
    assert (text.code, data.code, data.json["error"]["kind"]) == (1, 1, kind)
    assert text.err.count("\n") == 1 and says in text.err and str(path) in text.err


@pytest.mark.parametrize("command", [*OPENING, ("db", "blockers")])
def test_a_missing_store_is_not_created(cli, tmp_path, command):
    assert_error(cli, command, tmp_path / "gone" / "context.db", "missing", "there is no store")
    assert_error(cli, command, tmp_path, "not_a_store", "is not a file")
    assert snapshot(tmp_path) == {}


@pytest.mark.parametrize("command", OPENING)
def test_a_text_file_and_a_truncated_store_are_left_alone(cli, tmp_path, command):
    (tmp_path / "notes.txt").write_text("Not a database.\n" * 100)
    cut = make_store(tmp_path / "cut.db")
    cut.write_bytes(cut.read_bytes()[:5000])
    before = files(tmp_path)
    assert_error(cli, command, tmp_path / "notes.txt", "damaged", "is not a SQLite database")
    assert_error(cli, command, cut, "damaged", "is corrupt")
    assert files(tmp_path) == before


@pytest.mark.parametrize("command", OPENING[:-1])
def test_another_program_s_database_is_not_taken_for_a_store(cli, tmp_path, command):
    sql(tmp_path / "other.db", "CREATE TABLE things (name)")
    before = files(tmp_path)
    assert_error(cli, command, tmp_path / "other.db", "not_a_store", "")
    assert files(tmp_path) == before


@pytest.mark.parametrize("command", OPENING)
def test_a_locked_store(cli, store, command):
    with closing(sqlite3.connect(store)) as holder:
        holder.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE")
        assert_error(cli, command, store, "locked", "is locked by another process")


def test_a_writer_delays_only_writes(cli, store):
    with closing(sqlite3.connect(store)) as writer:
        writer.execute("BEGIN IMMEDIATE")
        assert [cli(*command).code for command in [*LOOKING[:2], ("db", "backup")]] == [0, 0, 0]
        assert_error(cli, ("guard", "apply"), store, "locked", "is locked")
    assert guard_status(store).state == "absent"


def test_a_read_only_store_is_read_and_not_written(cli, tmp_path):
    store = make_store(tmp_path / "context.db", journal="DELETE")
    with store.open("r+b") as file:
        # Root ignores the mode, but nobody may write to a file of a newer write version.
        file.seek(18)
        file.write(b"\x03")
    store.chmod(0o444)
    assert (
        cli("db", "status", "--db", store).code == cli("guard", "status", "--db", store).code == 0
    )
    assert_error(cli, ("guard", "apply"), store, "read_only", "is read-only")


@pytest.mark.parametrize("name", ["my store.db", "a?mode=rwc", "a#b.db", "100%41.db", "記憶.db"])
def test_odd_names_reach_that_file_and_no_other(cli, tmp_path, monkeypatch, name):
    store = make_store(tmp_path / name / name)
    monkeypatch.setenv("MAGIC_CONTEXT_DB_PATH", str(store))
    assert cli("guard", "apply").code == 0
    assert cli("db", "backup", f"{store}.copy").code == 0
    assert cli("db", "status", "--json").json["store_lane"] == 69
    assert guard_status(f"{store}.copy").matches
    assert {path.name for path in files(tmp_path)} == {name, f"{name}.copy"}


@pytest.mark.parametrize("journal", ["WAL", "DELETE"])
def test_looking_writes_nothing(cli, store, package, node, home, journal):
    sql(store, f"PRAGMA journal_mode = {journal}")
    before = snapshot(home), store.parent.stat().st_mtime_ns
    assert [cli(*command).code for command in LOOKING] == [0] * len(LOOKING)
    assert (store_lane(), check_integrity().status) == (69, "ok")
    assert (historian_failures(), partial_successes()) == ([], 0)
    assert (snapshot(home), store.parent.stat().st_mtime_ns) == before


def test_a_live_store_is_read_with_its_log_even_through_a_link(store, tmp_path):
    (tmp_path / "link.db").symlink_to(store)
    with closing(sqlite3.connect(store)) as writer:
        writer.executescript("INSERT INTO schema_migrations VALUES (70)")
        assert store_lane(tmp_path / "link.db") == 70


def test_a_writer_that_arrives_during_a_read_is_noticed(store):
    def query(connection):
        found = connection.execute("SELECT count(*) FROM memories").fetchone()[0]
        if len(memories(store)) == 1:
            sql(store, "INSERT INTO memories VALUES (zeroblob(10000))")
        return found

    assert _sqlite.read(store, query) == 2


def test_an_empty_database_is_on_lane_0(tmp_path):
    (tmp_path / "context.db").touch()
    assert store_lane(tmp_path / "context.db") == 0


def test_integrity_is_ok_damaged_or_out_of_time(store):
    rows = "WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 5000) SELECT i FROM n"
    sql(store, f"INSERT INTO memories {rows}")
    assert check_integrity(timeout=600).status == check_integrity(full=True).status == "ok"
    assert check_integrity(timeout=0).status == "timed_out"
    corrupt(store, "session_meta")
    result = check_integrity(timeout=600)
    assert result.status == "damaged" and result.problems
    with pytest.raises(StoreError, match="there is no store"):
        check_integrity(store.with_name("gone.db"))
