import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from magic_hermes_governor.errors import JournalCorrupt, JournalError, JournalTooNew
from magic_hermes_governor.journal.database import Journal, set_aside
from magic_hermes_governor.transcript.transcript import Transcript

from ..support import Chat, filler, step

WRITER = """
import sys, pathlib
from magic_hermes_governor.journal.database import Journal
from magic_hermes_governor.transcript.transcript import Transcript
from magic_hermes_governor.message import from_chat

transcript, messages = Transcript(Journal.open(pathlib.Path(sys.argv[1])), sys.argv[2]), []
for turn in range(int(sys.argv[3])):
    for role in ("user", "assistant"):
        messages.append(from_chat({"role": role, "content": f"{role} {turn} " * 500}))
    transcript.record(messages)
    while True:
        try:
            transcript.flush()
            break
        except Exception as error:
            assert "locked" in str(error), error
    print(len(messages), flush=True)
"""


def start_writer(path, session, turns):
    command = [sys.executable, "-c", WRITER, str(path), session, str(turns)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def test_the_journal_is_private(tmp_path):
    path = tmp_path / "odd ?# name" / "journal.db"
    Chat(path).turn("Hello.")
    assert path.parent.stat().st_mode & 0o777 == 0o700
    assert {file.stat().st_mode & 0o777 for file in path.parent.iterdir()} == {0o600}


def test_a_newer_journal_is_refused_untouched(tmp_path):
    path = tmp_path / "journal.db"
    Journal.open(path).close()
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA user_version = 999")
    before = path.read_bytes()
    for opening in (Journal.open, Journal.read_only):
        with pytest.raises(JournalTooNew, match="format 999"):
            opening(path)
    assert path.read_bytes() == before


def test_a_damaged_journal_is_set_aside_whole(tmp_path):
    path = tmp_path / "journal.db"
    path.write_bytes(b"not SQLite " * 1000)
    with pytest.raises(JournalCorrupt):
        Journal.open(path)
    assert set_aside(path).read_bytes() == b"not SQLite " * 1000
    assert Journal.open(path).query("SELECT count(*) FROM messages") == [(0,)]


def test_another_programs_database_is_not_adopted(tmp_path):
    path = tmp_path / "journal.db"
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("CREATE TABLE theirs (x)")
    with pytest.raises(JournalCorrupt, match="not a journal"):
        Journal.open(path)


def test_a_look_creates_nothing_and_cannot_write(tmp_path):
    path = tmp_path / "missing" / "journal.db"
    assert Journal.read_only(path).query("SELECT count(*) FROM messages") == [(0,)]
    assert not path.parent.exists()
    Journal.open(path).close()
    look = Journal.read_only(path)
    with pytest.raises(JournalError, match="readonly"), look.transaction() as db:
        db.execute("DELETE FROM messages")
    look.close()
    assert list(path.parent.iterdir()) == [path]


def test_a_full_disk_loses_nothing(tmp_path):
    chat = Chat(tmp_path / "journal.db")
    [(pages,)] = chat.journal.query("PRAGMA page_count")
    chat.journal.query(f"PRAGMA max_page_count = {pages}")
    with pytest.raises(JournalError, match="full"):
        chat.turn(filler(20_000))
    chat.journal.query("PRAGMA max_page_count = 1000000")
    chat.finish("Read.")
    chat.restart()
    assert chat.texts() == [filler(20_000), "Read."]


def test_processes_that_start_at_once_all_get_their_turns_in(tmp_path):
    path = tmp_path / "journal.db"
    writers = [start_writer(path, f"session {n}", 15) for n in range(4)]
    assert [writer.communicate()[0].split()[-1] for writer in writers] == ["30"] * 4
    journal = Journal.open(path)
    assert [len(Transcript(journal, f"session {n}").entries) for n in range(4)] == [30] * 4


def test_kill_loses_no_finished_turn(tmp_path):
    path = tmp_path / "journal.db"
    with start_writer(path, "s", 100_000) as writer:
        finished = [int(writer.stdout.readline()) for _ in range(20)]
        writer.kill()
        finished += map(int, writer.stdout.read().split())
    journal = Journal.open(path)
    assert journal.query("PRAGMA integrity_check") == [("ok",)]
    assert len(Transcript(journal, "s").entries) in (finished[-1], finished[-1] + 2)


def test_the_journal_grows_with_the_text(tmp_path):
    chat, sizes = Chat(tmp_path / "journal.db"), []
    for turn in range(1, 121):
        chat.turn(f"Task {turn}.", step(filler(2_000, f"t{turn}")))
        if turn % 40 == 0:
            sizes += chat.journal.query("PRAGMA page_count")[0]
    assert sizes[2] - sizes[1] < 1.5 * sizes[0]
