import os
import sqlite3
import stat
from contextlib import closing
from pathlib import Path

import pytest

from magic_hermes_store import _sqlite, backup, check_integrity, store_lane

from .support import corrupt, make_store, memories, snapshot, sql, writers

ORIGINAL = ["Deploys run on Tuesdays."]


@pytest.fixture
def saved(store):
    """A backup, after which the store moved on."""
    path = backup().path
    sql(store, "INSERT INTO memories VALUES ('later')")
    return path


def test_a_backup_is_one_private_file(cli, store):
    made = cli("db", "backup", "--json").json["backup"]
    path = Path(made["path"])
    assert (made["lane"], memories(path)) == (69, ORIGINAL)
    assert list((store.parent / "backups").iterdir()) == [path]
    assert [stat.S_IMODE(p.stat().st_mode) for p in (path, path.parent)] == [0o600, 0o700]


def test_a_destination_is_a_new_file_or_a_folder(cli, store, tmp_path):
    for destination in (tmp_path, f"{tmp_path}/new/", tmp_path / "deep" / "copy.db"):
        assert cli("db", "backup", destination).code == 0
    assert sorted(path.parent.name for path in tmp_path.glob("*/*.db")) == ["deep", "new"]
    assert len(list(tmp_path.glob("*.db"))) == 1
    before = snapshot(store.parent)
    for taken in (store, f"{store}-wal"):
        assert cli("db", "backup", taken, "--json").json["error"]["kind"] == "exists"
    assert snapshot(store.parent) == before


def test_a_backup_under_concurrent_writers_is_one_snapshot(store):
    def write_a_pair():
        sql(store, "INSERT INTO memories VALUES (hex(randomblob(4000))), (hex(randomblob(4000)))")

    with writers(write_a_pair):
        copies = [backup().path for _ in range(8)]
    assert [len(memories(copy)) % 2 for copy in copies] == [1] * 8
    assert check_integrity(full=True).status == "ok"


def test_a_backup_holds_what_is_still_in_the_log(store):
    with closing(sqlite3.connect(store)) as writer:
        writer.executescript("INSERT INTO memories VALUES ('logged')")
        assert memories(backup().path) == [*ORIGINAL, "logged"]
        assert Path(f"{store}-wal").stat().st_size > 0


def test_a_corrupt_store_leaves_no_backup_to_trust(cli, store):
    corrupt(store, "memories")
    result = cli("db", "backup")
    assert result.code == 1 and f"{store} is corrupt" in result.err
    assert list((store.parent / "backups").iterdir()) == []


def test_restore_keeps_what_it_replaces(cli, store, saved):
    before = store.stat()
    result = cli("db", "restore", saved, "--json")
    assert (result.code, memories(store)) == (0, ORIGINAL)
    assert memories(result.json["replaced"]) == [*ORIGINAL, "later"]
    assert sql(store, "PRAGMA journal_mode") == [("wal",)]
    assert (store.stat().st_ino, store.stat().st_mode) == (before.st_ino, before.st_mode)


def test_restore_takes_another_lane_and_page_size(cli, store, tmp_path):
    source = make_store(tmp_path / "old.db", lane=50, page_size=1024)
    assert (cli("db", "restore", source).code, store_lane()) == (0, 50)


def test_restore_refuses_while_the_store_is_held(cli, store, saved, spawn):
    holder = spawn(store)
    result = cli("db", "restore", saved)
    assert result.code == 2 and f"PID {holder.pid}" in result.err
    assert memories(store) == [*ORIGINAL, "later"]


def test_restore_refuses_a_holder_that_the_scan_cannot_see(cli, store, saved, monkeypatch):
    monkeypatch.setattr(_sqlite, "BUSY_TIMEOUT", 0.05)
    with closing(sqlite3.connect(store)) as unseen:
        unseen.execute("SELECT * FROM memories").fetchall()
        assert cli("db", "restore", saved, "--json").json["error"]["kind"] == "held"
    assert memories(store) == [*ORIGINAL, "later"]


@pytest.mark.parametrize(
    "damage", [lambda path: corrupt(path, "memories"), lambda path: path.write_text("junk" * 99)]
)
def test_restore_replaces_a_damaged_store_and_keeps_its_bytes(cli, store, saved, damage):
    damage(store)
    damaged = store.read_bytes()
    store.chmod(0o660)
    owner = os.getuid() or 12345
    os.chown(store, owner, -1)
    result = cli("db", "restore", saved, "--json")
    assert (result.code, memories(store)) == (0, ORIGINAL)
    assert Path(result.json["replaced"]).read_bytes() == damaged
    assert (store.stat().st_uid, stat.S_IMODE(store.stat().st_mode)) == (owner, 0o660)


def test_restore_recreates_a_lost_store_without_its_stale_log(cli, store, saved, spawn):
    crashed = spawn(store)
    sql(store, "INSERT INTO memories VALUES ('only in the log')")
    crashed.kill()
    crashed.wait()
    store.unlink()
    result = cli("db", "restore", saved, "--json")
    assert (result.code, memories(store)) == (0, ORIGINAL)
    assert b"only in the log" in Path(result.json["replaced"]).read_bytes()


def test_restore_checks_the_backup_first(cli, store, saved, tmp_path):
    corrupt(saved, "memories")
    (tmp_path / "empty.db").touch()
    sql(tmp_path / "other.db", "CREATE TABLE things (name)")
    before = snapshot(store.parent)
    for source in (saved, store, *(tmp_path / f"{name}.db" for name in ("empty", "other", "gone"))):
        result = cli("db", "restore", source)
        assert result.code == 1 and str(source) in result.err
    assert snapshot(store.parent) == before
