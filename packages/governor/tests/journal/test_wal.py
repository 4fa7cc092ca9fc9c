import sqlite3
from contextlib import closing

import pytest

from magic_hermes_governor.journal import sqlite
from magic_hermes_governor.journal.database import Journal
from magic_hermes_governor.journal.facts import Facts
from testbed.chat import Chat

FIXED, BUGGY = (3, 51, 3), (3, 40, 1)


@pytest.fixture
def mounts(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite, "MOUNTS", tmp_path / "mounts")
    return sqlite.MOUNTS


def mode_on(version, path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", version)
    with closing(Journal.open(path)) as journal:
        return journal.query("PRAGMA journal_mode")[0][0]


@pytest.mark.parametrize(
    ("version", "mode"),
    [
        (BUGGY, "delete"),
        ((3, 44, 6), "wal"),
        ((3, 45, 0), "delete"),
        ((3, 50, 7), "wal"),
        ((3, 51, 2), "delete"),
        (FIXED, "wal"),
    ],
)
def test_a_log_needs_a_sqlite_without_the_reset_bug(tmp_path, mounts, monkeypatch, version, mode):
    assert mode_on(version, tmp_path / "journal.db", monkeypatch) == mode


@pytest.mark.parametrize(
    ("kind", "mode"), [("nfs4", "delete"), ("fuse.sshfs", "delete"), ("xfs", "wal")]
)
def test_a_log_needs_a_local_disk(tmp_path, mounts, monkeypatch, kind, mode):
    mounts.write_text(f"root / ext4 rw 0 0\nserver {tmp_path}/my\\040home {kind} rw 0 0\n")
    assert mode_on(FIXED, tmp_path / "my home" / "journal.db", monkeypatch) == mode


def test_an_unsafe_log_is_given_up_once_nobody_uses_it(tmp_path, mounts, monkeypatch):
    path = tmp_path / "journal.db"
    monkeypatch.setattr(sqlite3, "sqlite_version_info", FIXED)
    with closing(Journal.open(path)):
        assert mode_on(BUGGY, path, monkeypatch) == "wal"
    assert mode_on(BUGGY, path, monkeypatch) == "delete"


def test_a_turn_leaves_no_log_to_be_replayed_on_a_restored_file(mounts, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", FIXED)
    chat = Chat()
    chat.say("Hello.")
    assert chat.journal.path.with_name("journal.db-wal").stat().st_size == 0


@pytest.mark.parametrize("version", [FIXED, BUGGY])
def test_a_long_look_sees_one_moment_and_keeps_no_writer_out(tmp_path, monkeypatch, version):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", version)
    path = tmp_path / "journal.db"
    with closing(Journal.open(path)) as journal, closing(Journal.read_only(path)) as look:
        memories = Facts(journal, "memory", "team")
        memories.write("Shown.")
        memories.write("Hidden.")
        look.filter("facts", "id != 2")
        look.freeze()
        assert look.query("SELECT content FROM facts") == [("Shown.",)]
        memories.write("Later.")
        assert look.query("SELECT content FROM facts") == [("Shown.",)]
