import os
import sqlite3
from contextlib import closing

from magic_hermes.doctor.state import check_journal
from testbed.chat import Chat

from .examine import examine


def test_a_message_that_sqlite_finds_sound_but_that_cannot_be_read(world):
    chat = Chat()
    chat.say("Hello.")
    with closing(sqlite3.connect(chat.journal.path)) as db, db:
        db.execute("UPDATE messages SET body = substr(body, 1, 20) WHERE id = 1")
    assert "is damaged: unreadable messages: 1" in examine(world, check_journal)["journal"]


def test_a_read_only_journal(world, monkeypatch):
    Chat().say("Hello.")
    monkeypatch.setattr(os, "access", lambda path, mode: mode != os.W_OK)  # root may write anything
    finding = examine(world, check_journal)["journal"]
    assert finding.startswith("FAIL") and "is read-only" in finding
