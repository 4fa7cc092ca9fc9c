import sqlite3
from contextlib import closing

import pytest

from magic_hermes_store import StoreError, backup, erase
from magic_hermes_store.adoption import adopt

from .support import make_store, memories, sql

SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA secure_delete = 0;
CREATE TABLE summaries (session_id TEXT, harness TEXT, content TEXT, rendered BLOB);
CREATE TABLE notes (session_id TEXT, harness TEXT, type TEXT, content TEXT);
CREATE VIRTUAL TABLE said USING fts5(session_id UNINDEXED, content);
CREATE TABLE memories (
    id INTEGER PRIMARY KEY, content TEXT, normalized_hash TEXT, source_session_id TEXT,
    project_path TEXT
);
CREATE TABLE memory_embeddings (memory_id INTEGER, embedding BLOB);
INSERT INTO summaries VALUES ('a', 'hermes', 'A quokka.', CAST('One quokka.' AS BLOB)),
    ('b', 'hermes', 'A walrus.', x'ff'), ('p', 'pi', 'A narwhal.', NULL),
    ('a', 'pi', 'Our quokka, misfiled.', NULL), ('p', 'hermes', '', NULL);
CREATE TABLE session_meta AS SELECT 'p' AS session_id, 'pi' AS harness;
INSERT INTO notes VALUES ('a', 'hermes', 'session', 'Feed the quokka.'),
    ('a', 'hermes', 'smart', 'Ask again in May.');
INSERT INTO said VALUES ('a', 'quokka'), ('b', 'walrus'), ('p', 'narwhal');
INSERT INTO memories VALUES (1, 'Ours: a narwhal.', 'old', 'a', 'x'),
    (2, 'Pi: a narwhal.', 'pi', 'p', 'x');
INSERT INTO memory_embeddings VALUES (1, x'01'), (2, x'02');
"""


@pytest.fixture
def held(tmp_path):
    """A store that another harness keeps open."""
    path = tmp_path / "held" / "context.db"
    path.parent.mkdir()
    with closing(sqlite3.connect(path)) as harness:
        harness.executescript(SCHEMA)
        yield path


def stored_bytes(path):
    return b"".join(part.read_bytes() for part in path.parent.iterdir())


def test_triggers_that_call_upstreams_own_function_run_and_still_guard(held):
    trigger = """CREATE TRIGGER guard BEFORE DELETE ON notes
        WHEN OLD.session_id = 'b' AND mc_privileged_writer() = 0
        BEGIN SELECT RAISE(ABORT, 'managed elsewhere'); END"""
    sql(held, "INSERT INTO notes VALUES ('b', 'hermes', 'session', 'Feed the walrus.')")
    sql(held, trigger)
    erase.delete_sessions(held, {"a"})
    assert b"quokka" not in stored_bytes(held)
    with pytest.raises(StoreError, match="managed elsewhere"):
        erase.delete_sessions(held, {"b"})


def test_a_session_is_whose_its_own_record_says(held):
    assert erase.hermes_sessions(held) == {"a", "b"}


def test_a_deleted_session_leaves_no_byte_and_takes_nothing_else(held):
    erase.delete_sessions(held, {"a"})
    assert sql(held, "SELECT session_id FROM said") == [("b",), ("p",)]
    assert sql(held, "SELECT content FROM notes") == [("Ask again in May.",)]
    assert len(memories(held)) == 2
    assert b"uokka" not in stored_bytes(held)


def test_text_is_replaced_in_our_rows_alone(held):
    def edit(cell):
        return cell.text.replace("quokka", "[erased]").replace("narwhal", "[erased]")

    assert erase.count_text(held, {"a", "b"}, edit) == 5
    erase.replace_text(held, {"a", "b"}, edit)
    assert memories(held) == ["Ours: a [erased].", "Pi: a narwhal."]
    assert sql(held, "SELECT memory_id FROM memory_embeddings") == [(2,)]
    assert sql(held, "SELECT id FROM memories WHERE normalized_hash = 'old'") == []
    assert sql(held, "SELECT session_id FROM said WHERE said MATCH 'narwhal'") == [("p",)]
    assert b"uokka" not in stored_bytes(held)


def test_a_restored_copy_takes_only_an_empty_place(tmp_path):
    source, store = make_store(tmp_path / "old" / "context.db"), tmp_path / "new" / "context.db"
    assert adopt(store, backup(source).path) == store
    assert memories(store) == memories(source)
    sql(store, "INSERT INTO memories VALUES ('Newer.')")
    kept = adopt(store, backup(source).path)
    assert (memories(kept), memories(store)[-1]) == (memories(source), "Newer.")
