import re

import pytest

from testbed.chat import Chat, log_lines


@pytest.fixture(autouse=True)
def at_home(home, monkeypatch):
    monkeypatch.chdir(home)


def test_why_names_each_thing_given_with_its_reason_also_after_a_restart():
    earlier = Chat("earlier")
    earlier.say("Our invoices are archived in the glacier bucket.")
    earlier.remember("The host is walrus.")
    chat = Chat()
    assert chat.conversation.explain().startswith("No request has been answered")
    chat.tool("ctx_note", content="Call Ann.")
    for _ in range(2):
        chat.say("Read on.", output=log_lines(1_000))
    chat.flush()
    chat.say("Where are the invoices archived?")
    chat.restart()

    assert re.fullmatch(
        rf"""The last request: [\d,]+ of 100,000 tokens \(\d+%\), 0 cached
  system prompt \d+, summaries \d+, messages \d+, tool output [\d,]+
Scope: profile \(this Hermes profile, outside a project\)
Memories, the scope's newest that fit:
  #1 CONSTRAINTS The host is walrus. \([\d-]+\)
Open notes of this conversation:
  #2 Call Ann.
Hints for your message:
  {earlier.ref(1)} \(user, [\d-]+; by words: invoices, archived\) Our invoices are archived .*
Last fold: at message 9, from [\d,]+ to [\d,]+ tokens \(cause: flush\)
  because /ctx-flush asked for it""",
        chat.conversation.explain(),
    )
    chat.say("Thanks.")
    assert "none, as nothing new bore on it\n  (1 from earlier" in chat.conversation.explain()


def test_why_shows_nothing_of_a_request_that_had_other_readers():
    chat = Chat(user="telegram:1")
    chat.remember("Ann has gout.")
    chat.say("Hello \x1b[2J.")
    assert "gout" in chat.conversation.explain()
    chat.user = "chat:telegram:-100"
    chat.restart()
    assert "gout" not in chat.conversation.explain()


def test_stored_escape_codes_reach_no_terminal():
    chat = Chat()
    chat.remember("Clear with \x1b[2J or \x9b2J.")
    chat.say("Set the title with \x1b]0;x\x07.")
    shown = chat.conversation.explain()
    assert r"\x1b[2J" in shown
    assert shown.replace("\n", "").isprintable()
