import re

import pytest

from testbed.chat import Chat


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
    chat.flush()
    chat.say("Where are the invoices archived?")
    chat.restart()

    assert re.fullmatch(
        rf"""The last request: \d+ of 100,000 tokens \(0%\), 0 cached
  system prompt \d+, messages \d+
Scope: profile \(this Hermes profile, outside a project\)
Memories, the scope's newest that fit:
  #1 CONSTRAINTS The host is walrus.
Open notes of this conversation:
  #2 Call Ann.
Hints, for sharing rare words with your message:
  {earlier.ref(1)} \(user, [\d-]+; for: invoices, archived\) Our invoices are archived .*
Last fold: at message 1, from \d+ to \d+ tokens \(cause: flush\)
  because /ctx-flush asked for it""",
        chat.conversation.explain(),
    )
    chat.say("Thanks.")
    assert "none, as nothing new bore on it\n  (1 from earlier" in chat.conversation.explain()
