"""What an owner said outside any project, and the lines of checkpoints, are found by search."""

import os
import re
from pathlib import Path

import pytest

from testbed.chat import Chat
from testbed.scribe import checkpoint
from testbed.turns import project

pytestmark = pytest.mark.usefixtures(project.__name__)

RECITAL, QUESTION = "Mia's recital is on 12 December.", "When is Mia's recital?"


def said_in(folder, text, session, **options):
    before = Path.cwd()
    folder.mkdir(exist_ok=True)
    os.chdir(folder)
    Chat(session, **options).say(text)
    os.chdir(before)


def test_what_was_said_in_the_home_folder_is_found_from_a_project():
    said_in(Path.home(), RECITAL, "home")
    chat = Chat("work")
    hinted = chat.say(QUESTION)
    assert "12 December" in hinted.prompt
    assert chat.say("Thanks.").extends(hinted)
    ref = re.search(r"ref=(\w+)\nMia", chat.tool("ctx_search", query="recital"))[1]
    assert chat.tool("ctx_expand", ref=ref) == RECITAL
    assert "recital is on" not in chat.tool("ctx_recap")


@pytest.mark.parametrize(("user", "is_found"), [("telegram:1", True), ("telegram:2", False)])
def test_only_an_owner_finds_it(user, is_found):
    said_in(Path.home(), RECITAL, "home")
    chat = Chat("direct", user=user, owners=("telegram:1",))
    assert ("12 December" in chat.say(QUESTION).text) == is_found
    assert ("12 December" in chat.tool("ctx_search", query="recital")) == is_found


def test_a_match_in_another_project_is_named_although_the_question_matches_here():
    said_in(Path.home() / "garden", RECITAL, "other")
    chat = Chat("work")
    chat.say(QUESTION, "I do not know when Mia's recital is.")
    chat.say("Look for it.")
    found = chat.tool("ctx_search", query="Mia recital")
    assert "matches in other scopes: 1 in project:" in found
    assert "12 December" not in found


def test_a_question_about_decisions_gets_the_checkpoints_decision():
    chat = Chat("evening")
    chat.say("Speed up the shop.", output="# the selected rows are cached")
    checkpoint(chat, "Goal: Make the shop fast", "Decided: Stay on Postgres, as it is paid for")
    first = Chat("morning").tool("ctx_search", query="what did we decide today?").split("\n\n")[0]
    assert first.startswith("[1] checkpoint (the assistant's notes")
    assert "Decided: Stay on Postgres" in first and "Goal" not in first
    assert "Postgres" not in Chat("ann", user="telegram:2").tool("ctx_search", query="decide")
