import secrets
import time

import pytest

from testbed.chat import Chat
from testbed.holdings import journal_path, saved, talk, texts

from ..support import run, run_json
from .support import found


def aged(session, days, *said):
    messages = talk(*said, timestamp=time.time() - days * 86_400)
    run_json("import", saved(messages), "--session", session)


@pytest.mark.parametrize("age", ["30d", "30", "4w", "1mo", "720h", "30 days", "2 weeks"])
def test_age_is_that_of_the_last_message(age):
    aged("old", 40, "walrus")
    aged("new", 10, "walrus")
    assert run_json("prune", "--older-than", age, "--dry-run")["sessions"] == ["old"]
    assert len(found("walrus")) == 2
    run_json("prune", "--older-than", age)
    assert found("walrus") == [("new", 1)]


def test_the_space_is_freed_and_no_word_is_left_in_the_file():
    chat = Chat()
    chat.say("qwertzuiop", output=secrets.token_hex(300_000))
    chat.tool("ctx_note", action="write", content="asdfghjkl")
    chat.remember("Deploy on Fridays.")
    aged("kept", 0, "walrus")
    assert run_json("prune", "--session", "chat")["freed_bytes"] > 300_000
    left = b"".join(path.read_bytes() for path in journal_path().parent.glob("journal.db*"))
    assert b"walru" in left
    assert b"wertzuiop" not in left
    assert b"sdfghjkl" not in left
    assert "Fridays" in run("memories").out
    chat.say("It goes on.")
    assert len(texts()["chat"]) == len(chat.messages)


def test_what_a_fork_shares_stays_until_the_fork_goes():
    aged("parent", 0, "walrus", "yes")
    run_json("export", "parent.jsonl")
    run_json("import", "parent.jsonl", "--session", "fork")
    run_json("prune", "--session", "parent")
    assert found("walrus") == [("fork", 1)]
    run_json("prune", "--session", "fork")
    assert b"walru" not in journal_path().read_bytes()


def test_a_mistake_erases_nothing():
    assert run("prune") == (0, "Nothing to erase.\n", "")
    assert not journal_path().exists()
    aged("s", 400, "walrus")
    assert "no session 'typo'" in run("prune", "--session", "s", "--session", "typo").err
    assert "is not an age" in run("prune", "--older-than", "3m").err
    assert run("prune").out == "Nothing to erase.\n"
    assert texts() == {"s": ["walrus"]}
