"""A conversation that is off the record works as any other, and leaves nothing behind."""

import json
import sqlite3
from contextlib import closing

import pytest

from magic_hermes_governor.errors import InvalidImport, ToolError
from magic_hermes_governor.hermes_db import off_record
from magic_hermes_governor.repair import repair_file
from testbed.chat import Chat, log_lines
from testbed.holdings import journal_path, saved, texts

from ..transfer.support import exported, imported

SECRET = "My biopsy is at the Quokka clinic."
BEFORE = ["Our invoices are archived in the glacier bucket.", "Noted."]


@pytest.fixture
def chat():
    chat = Chat(window=30_000)
    chat.say(BEFORE[0])
    chat.conversation.go_off_record()
    return chat


def stored_by_hermes(home, *sessions):
    """Give Hermes these sessions, each with its parent and its settings, and the secret in each."""
    with closing(sqlite3.connect(home / "state.db")) as db, db:
        db.executescript(
            "CREATE TABLE sessions"
            " (id, parent_session_id, model_config, source DEFAULT 'cli', started_at, user_id);"
            "CREATE TABLE messages"
            " (id INTEGER PRIMARY KEY AUTOINCREMENT, session_id, role, content, timestamp)"
        )
        db.executemany("INSERT INTO sessions VALUES (?, ?, ?, 'cli', 1, NULL)", sessions)
        db.execute("INSERT INTO messages SELECT NULL, id, 'user', ?, 1 FROM sessions", [SECRET])


def test_it_folds_and_recalls_and_the_journal_does_not_change(chat):
    other = Chat("other")
    other.say("The staging database listens on port 6543.")
    other.remember("Deploys happen on Tuesdays.")
    before = journal_path().read_bytes()
    chat.say(SECRET, output="The scan shows a walrus.")
    assert "6543" in chat.say("Which port does the staging database listen on?").prompt
    for number in range(12):
        sent = chat.say(f"Step {number}.", output=log_lines(300))
    assert "Tuesdays" in sent.system
    assert chat.fold_causes
    assert chat.say("Go on.").extends(sent)
    assert "ordinal=5" in chat.tool("ctx_search", query="walrus scan")
    assert "glacier" in chat.tool("ctx_search", query="invoices")
    assert chat.tool("ctx_expand", ref=chat.ref(5)) == "The scan shows a walrus."
    assert SECRET in chat.tool("ctx_expand", ref=chat.ref(3), exchange=True)
    for tool in ("ctx_memory", "ctx_note"):
        with pytest.raises(ToolError, match="off the record"):
            chat.tool(tool, action="write", category="CONSTRAINTS", content=SECRET)
    chat.compress()
    assert chat.messages[2]["content"] == SECRET  # Hermes has the only copy, and must keep it
    assert chat.conversation.try_close()
    assert journal_path().read_bytes() == before


def test_it_holds_after_a_restart_and_in_a_process_that_was_not_told():
    chat = Chat()
    chat.say(BEFORE[0])
    Chat().conversation.go_off_record()
    for _ in range(2):
        assert chat.say(SECRET).texts[:2] == BEFORE
        chat.restart()
    assert texts() == {"chat": BEFORE}


def test_it_holds_after_a_compression_has_shortened_hermes_list():
    chat = Chat(window=30_000)
    for number in range(8):
        chat.say(f"Step {number}.", output=log_lines(300, f"part{number}"))
    chat.compress()
    before = texts()
    chat.conversation.go_off_record()
    assert "Step 0." in chat.say(SECRET).text
    assert "part0" in chat.tool("ctx_expand", message=3)
    assert texts() == before


def test_branches_and_tasks_stay_off_the_record_and_a_new_conversation_does_not(chat):
    chat.say(SECRET)
    assert SECRET in chat.branch("fork").say("Go on.").text
    task = Chat("task")
    task.conversation.open_turn([], task.conversation.viewer, delegated_by="chat")
    task.say(SECRET)
    chat.conversation.continue_as("rotated")
    Chat("rotated").say(SECRET)
    Chat("new").say("Hello.")
    assert texts() == {"chat": BEFORE, "new": ["Hello.", "Noted."]}


def test_no_import_brings_it_in(chat, home):
    branch, reset = (json.dumps({key: "chat"}) for key in ("_branched_from", "_reset_from"))
    sessions = [("chat", None, ""), ("fork", "chat", branch), ("twig", "fork", branch)]
    stored_by_hermes(chat.home, *sessions, ("new", "chat", reset))
    assert imported(chat.home / "state.db").off_record == 3
    Chat("twig").say(SECRET)
    copy = saved({"id": "chat", "messages": [{"role": "user", "content": SECRET}]})
    with pytest.raises(InvalidImport, match="off the record"):
        imported(copy, "renamed")
    assert texts() == {"chat": BEFORE, "new": [SECRET]}
    exported(home / "ours.jsonl", "chat")
    assert imported(home / "ours.jsonl").unchanged == 1


def test_a_repair_does_not_fetch_it_from_hermes(chat):
    stored_by_hermes(chat.home, ("chat", None, ""))
    with closing(sqlite3.connect(journal_path())) as db, db:
        db.execute("DELETE FROM branches")
    repair_file(journal_path(), redact=False, anew=True)
    assert texts() == {"chat": BEFORE}


def test_it_can_begin_before_the_first_message():
    chat = Chat()
    chat.conversation.go_off_record()
    chat.say(SECRET)
    assert (texts(), off_record.covers(chat.home, "chat")) == ({}, True)
