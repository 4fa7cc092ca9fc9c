import atexit
import os
import sqlite3
from contextlib import closing

import pytest

from magic_hermes.magic_context.backup import adopt_restored_store, snapshot_store
from magic_hermes_store import locate_store


@pytest.fixture
def at_exit(monkeypatch):
    calls = []
    monkeypatch.setattr(atexit, "register", calls.append)
    return calls


@pytest.fixture
def snapshot(at_exit):
    """Taken while the memory is only in the store's log. The store is then lost."""
    locate_store().parent.mkdir(parents=True)
    with closing(sqlite3.connect(locate_store())) as db:
        db.executescript(
            "PRAGMA journal_mode = WAL; CREATE TABLE schema_migrations AS SELECT 79 AS version;"
            "CREATE TABLE memories AS SELECT 'Deploy on Tuesdays.' AS content"
        )
        [path] = snapshot_store()
    locate_store().unlink()
    return path


def test_a_snapshot_goes_with_the_process_and_comes_back_as_the_store(snapshot, at_exit):
    archived = snapshot.read_bytes()
    at_exit.pop()()
    assert list(snapshot.parent.iterdir()) == []
    snapshot.write_bytes(archived)
    adopt_restored_store(pytest.fail)
    with closing(sqlite3.connect(locate_store())) as db:
        assert db.execute("SELECT * FROM memories").fetchall() == [("Deploy on Tuesdays.",)]
    assert not snapshot.exists()


def test_what_a_killed_backup_left_is_not_restored_until_an_import_overwrites_it(snapshot):
    adopt_restored_store(pytest.fail)
    assert not locate_store().exists()
    os.utime(snapshot, (0, 0))
    adopt_restored_store(pytest.fail)
    assert locate_store().exists()
