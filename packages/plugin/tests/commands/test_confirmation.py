"""What cannot be undone is shown and asked about first, if there is a person to ask."""

import os
import sys
from contextlib import contextmanager

import pytest

from testbed.chat import Chat
from testbed.turns import project

from ..support import run, run_json, slash

pytestmark = pytest.mark.usefixtures(project.__name__)

SECRET = "heliotrope-4471"


@pytest.fixture
def chat():
    chat = Chat("work")
    chat.say(f"The door code is {SECRET}.")
    return chat


@pytest.fixture
def typing(monkeypatch):
    @contextmanager
    def typing(keys):
        keyboard, terminal = pytest.importorskip("pty").openpty()
        os.write(keyboard, keys.encode())
        with os.fdopen(terminal) as stdin, monkeypatch.context() as patch:
            patch.setattr(sys, "stdin", stdin)
            yield
        os.close(keyboard)

    return typing


def is_found():
    is_in_project = run_json("scope", "status")["origin"] == "project"
    return is_in_project and SECRET in str(run_json("search", SECRET))


@pytest.mark.parametrize(
    ("command", "preview"),
    [
        (f"erase {SECRET}", "The door code is"),
        ("prune --older-than 0h", "Erase 1 conversation with 2 messages?"),
        ("scope merge . named:other", "Move 0 memories and 1 conversation?"),
    ],
)
@pytest.mark.parametrize(("keys", "flag"), [("Y\n", ""), ("n\n", "--yes"), (None, "")])
def test_a_terminal_is_asked_and_a_script_is_not(chat, typing, command, preview, keys, flag):
    for refusal in ("n\n", "\n", "\x04"):
        with typing(refusal):
            refused = run(*command.split())
        assert refused.code == 1 and preview in refused.err and "[y/N]" in refused.err
        assert is_found()
    if keys is None:
        done = run(*command.split())
    else:
        with typing(keys):
            done = run(*f"{command} {flag}".split())
    assert done.code == 0 and ("[y/N]" in done.err) == (keys == "Y\n")
    assert not is_found()


def test_a_chat_is_asked(chat):
    asked = slash(chat, f"/ctx-erase {SECRET}")
    assert "The door code is" in asked and "again with --yes" in asked and is_found()
    assert "--yes" not in slash(chat, "/ctx-erase something never said")
    assert "Erased" in slash(chat, f"/ctx-erase {SECRET} —yes") and not is_found()
