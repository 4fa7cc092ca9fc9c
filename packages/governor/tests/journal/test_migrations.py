import ast
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from magic_hermes_governor.errors import JournalError, JournalTooNew
from magic_hermes_governor.hermes_db.reader import as_chat, read_host_rows
from magic_hermes_governor.journal import schema
from magic_hermes_governor.journal.database import Journal
from magic_hermes_governor.journal.migrations import m002_spans
from magic_hermes_governor.transcript.transcript import Transcript
from testbed.chat import Chat

from ..fixtures import BRANCH, FORMAT_1, TERMINAL, format_1_journal

KEPT = {
    "messages": "id, ref, conversation, role, created, body",
    "branches": "*",
    "sessions": "*",
    "facts": "id, kind, holder, category, content, active",
    "events": "*",
}


@pytest.fixture
def old():
    return format_1_journal(Path.home() / ".hermes")


def rows(path, sql):
    with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as db:
        return db.execute(sql).fetchall()


def schema_of(journal):
    return journal.query("SELECT name, sql FROM sqlite_master ORDER BY 1")


def test_the_migrations_are_numbered_without_gaps():
    numbers = [number for number, _ in schema.MIGRATIONS]
    assert numbers == list(range(1, len(numbers) + 1))


def test_no_migration_imports_code_that_may_change():
    paths = list(Path(m002_spans.__file__).parent.glob("*.py"))
    imports = [
        ast.unparse(node)
        for path in paths
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Import | ast.ImportFrom)
    ]
    assert "from . import run_script" in imports
    assert [line for line in imports if "from .." in line or "magic_hermes" in line] == []


def test_the_first_releases_folds_and_its_mistaken_window_are_dropped(old):
    with closing(sqlite3.connect(old)) as db, db:
        db.execute(
            "UPDATE state SET value = ? WHERE name = 'calibration' AND conversation = ?",
            [json.dumps({"model": "scripted", "ratio": 4.0, "ceiling": 2_838}), TERMINAL],
        )
    with closing(Journal.open(old)) as journal:
        state = journal.query("SELECT conversation, name FROM state")
    assert not [name for _, name in state if name.startswith("fold:")]
    assert (TERMINAL, "calibration") not in state
    assert (BRANCH, "calibration") in state


@pytest.mark.parametrize(
    ("name", "is_checkout", "moves"),
    [("Downloads", False, True), ("Téléchargements", False, True), ("Documents", True, False)],
)
def test_what_was_stored_under_a_common_folder_goes_to_the_profile(old, name, is_checkout, moves):
    folder, config = Path.home() / name, Path.home() / ".config"
    (folder / (".git" if is_checkout else "")).mkdir(parents=True)
    config.mkdir(exist_ok=True)
    (config / "user-dirs.dirs").write_text('XDG_DOWNLOAD_DIR="$HOME/Téléchargements"\n')
    key = f"project:{folder}"
    with closing(sqlite3.connect(old)) as db, db:
        db.execute("UPDATE messages SET scope = ? WHERE conversation = ?", [key, TERMINAL])
        db.execute("UPDATE facts SET holder = ? WHERE id = 1", [key])
    with closing(Journal.open(old)) as journal:
        found = journal.query(
            "SELECT scope FROM messages WHERE conversation = ?"
            " UNION SELECT holder FROM facts WHERE id = 1",
            [TERMINAL],
        )
    assert found == [("profile" if moves else key,)]


@pytest.mark.parametrize("opening", [Journal.open, Journal.read_only])
def test_a_journal_of_the_first_format_opens_whole(old, opening):
    with closing(opening(old)) as journal:
        for table, columns in KEPT.items():
            sql = f"SELECT {columns} FROM {table} ORDER BY 1, 2"
            assert journal.query(sql) == rows(FORMAT_1 / "journal.db", sql) != []
        assert journal.query("PRAGMA user_version") == [(schema.SCHEMA_VERSION,)]
        assert schema_of(journal) == schema_of(Journal.in_memory())
        assert [len(Transcript(journal, name).entries) for name in (TERMINAL, BRANCH)] == [16, 18]


def test_a_look_writes_nothing(old):
    with closing(Journal.read_only(old)) as journal, pytest.raises(JournalError, match="readonly"):
        journal.query("DELETE FROM facts")
    assert list(old.parent.iterdir()) == [old]
    assert old.read_bytes() == (FORMAT_1 / "journal.db").read_bytes()


def test_the_backup_is_private_and_of_the_old_format(old):
    Journal.open(old).close()
    [backup] = (old.parent / "backups").iterdir()
    assert backup.stat().st_mode & 0o777 == 0o600
    assert rows(backup, "PRAGMA user_version") == [(1,)]
    assert rows(backup, "SELECT * FROM state") == rows(
        FORMAT_1 / "journal.db", "SELECT * FROM state"
    )


def test_a_migration_that_fails_leaves_the_old_format(old, monkeypatch):
    def fail(db, home):
        db.execute("DELETE FROM messages")
        raise sqlite3.OperationalError("database or disk is full")

    monkeypatch.setattr(m002_spans, "migrate", fail)
    with pytest.raises(JournalError, match="full"):
        Journal.open(old)
    assert rows(old, "SELECT user_version, count(*) FROM pragma_user_version, messages") == [
        (1, 40)
    ]


@pytest.mark.parametrize("session", [TERMINAL, BRANCH, "hinted", "upstream"])
def test_a_conversation_resumes_from_the_first_format(old, session):
    chat = Chat(session)
    refs = [entry.ref for entry in chat.transcript.entries]
    hosted = read_host_rows(chat.home, [session])
    chat.messages = [as_chat(row) for row in hosted if row["active"]]
    sent = chat.say("Where were we?")
    assert [entry.ref for entry in chat.transcript.entries[:-2]] == refs
    assert len(sent.texts) == len(refs) + 1
    assert "magenta" not in sent.text


def test_a_process_whose_journal_is_migrated_says_to_restart_and_loses_nothing():
    chat = Chat()
    chat.say("Before.")
    with closing(sqlite3.connect(chat.journal.path)) as newer:
        newer.execute(f"PRAGMA user_version = {schema.SCHEMA_VERSION + 1}")
        assert "Before." in chat.say("After.").text
        assert any("restart Hermes" in told for told in chat.told)
        with pytest.raises(JournalTooNew), chat.journal.transaction():
            pass
        assert newer.execute("SELECT count(*) FROM messages").fetchone() == (2,)
        newer.execute(f"PRAGMA user_version = {schema.SCHEMA_VERSION}")  # as that release reads it
    chat.restart()
    chat.say("Restarted.")
    assert chat.recorded[::2] == ["Before.", "After.", "Restarted."]
