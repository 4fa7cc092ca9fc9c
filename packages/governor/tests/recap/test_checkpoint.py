"""One checkpoint serves the recap, the brief, a new conversation and the model's tool."""

import time

import pytest

from testbed.chat import KEY, Chat
from testbed.scribe import checkpoint
from testbed.turns import DAY, project

from .support import bare, brief, continued, recap

pytestmark = pytest.mark.usefixtures(project.__name__)

NOTES = (
    "Goal: Make the shop fast",
    "Done: Added an index",
    "Failed: The cache served stale prices",
    "Decided: Stay on Postgres",
    "Instruction: Never push to main.",
    "Open: Renew the insurance before the 15th",
    "Next: Time the checkout",
)


def worked(session="work", *notes, **options):
    chat = Chat(session, **options)
    chat.say("Speed it up. Never push to main.")
    checkpoint(chat, *(notes or NOTES))
    return chat


def test_the_recap_reads_done_decided_open_next():
    worked()
    today = time.strftime("%A %Y-%m-%d · shop")
    assert bare(recap()).splitlines()[:-2] == [
        today,
        *(f"- {note}" for note in NOTES[1:4]),
        "",
        f"Where it stood on {today}",
        *(f"- {note}" for note in (NOTES[0], *NOTES[5:])),
    ]
    assert recap().endswith("the assistant's own notes.\n")


def test_a_day_has_only_its_new_notes_and_quotes_what_came_after_them(monkeypatch):
    then = time.time() - 2 * DAY
    with monkeypatch.context() as earlier:
        earlier.setattr(time, "time", lambda: then)
        chat = worked()
    chat.say("Time it.")
    checkpoint(chat, *NOTES[:4], "Done: Timed the checkout")
    chat.say("Sell the piano.", "It is listed.")
    shown = bare(recap(since="today"))
    assert "Timed the checkout" in shown and "Added an index" not in shown
    assert "- Asked: Sell the piano." in shown and "- Last reply: It is listed." in shown
    assert "insurance" not in shown and "insurance" in recap(until="yesterday")


def test_the_brief_and_the_tool_print_it_masked():
    worked("work", *NOTES, f"Done: Set the key to {KEY}")
    for shown in (brief(), continued().say("Go on.").system):
        assert all(f"- {note} [" in shown for note in NOTES) and KEY not in shown
    told = Chat("asking").tool("ctx_recap", since="yesterday")
    assert "- Decided: Stay on Postgres [" in told and KEY not in told


def test_a_new_conversation_starts_with_dated_lines_that_stay_as_they_are():
    work, chat = worked(), Chat("morning")
    first = chat.say("morning, where were we?")
    assert time.strftime("- %Y-%m-%d Open: Renew the insurance before the 15th [") in first.system
    work.say("Drop all that.")
    assert "went on after these notes" in Chat("noon").say("Hello.").system
    checkpoint(work, "Goal: Rest")
    chat.restart()
    assert chat.say("Go on.").extends(first)
    assert not any("insurance" in text for text in chat.recorded)


def test_it_reaches_no_other_reader_or_project_and_can_be_switched_off(tmp_path, monkeypatch):
    worked()
    others = [Chat("ann", user="telegram:7"), Chat("group", user="chat:telegram:-1")]
    assert "insurance" not in Chat("off", checkpoints=False).say("Hello.").text
    (tmp_path / "blog").mkdir()
    monkeypatch.chdir(tmp_path / "blog")
    for chat in [*others, Chat("blog")]:
        assert "insurance" not in chat.say("Hello.").text + chat.tool("ctx_recap")
