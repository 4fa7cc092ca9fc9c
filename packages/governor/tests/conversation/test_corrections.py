"""No stale value is offered without its correction, over the cases in corrections.txt."""

from pathlib import Path

import pytest

from testbed.chat import Chat

TEXT = Path(__file__).with_name("corrections.txt").read_text("utf-8")
CASES = [case.strip().split("\n") for case in TEXT.split("\n= ")[1:]]


def play(number, lines):
    """Returns all that a new conversation is sent with the question, and the labelled values."""
    conversations, memory = 0, None
    chat = Chat(f"{number}-0")
    for line in lines[1:-1]:
        if line == "---":
            conversations += 1
            chat = Chat(f"{number}-{conversations}")
        elif line.startswith("+ "):
            memory = int(chat.remember(line[2:]).split("#")[1].split()[0])
        elif line.startswith("~ "):
            chat.tool("ctx_memory", action="update", ids=[memory], content=line[2:])
        elif line == "-":
            chat.tool("ctx_memory", action="archive", ids=[memory])
        else:
            chat.say(*line.split(" | "))
    question, stale, current = (part.strip() for part in lines[-1][2:].split("|"))
    return question, stale.split(", "), current


def outcome(number, question, stale, current):
    sent = Chat(f"{number}-asking").say(question).text
    if current and current in sent:
        return "current"
    return "stale" if any(value in sent for value in stale) else "silent"


@pytest.fixture(autouse=True)
def at_home(home, monkeypatch):
    monkeypatch.chdir(home)


def test_among_all_the_others_each_gets_its_current_value_or_none():
    asked = [play(number, lines) for number, lines in enumerate(CASES)]
    got = {case[0]: outcome(number, *case) for number, case in enumerate(asked)}

    assert [question for question in got if got[question] == "stale"] == []
    missed = [question for question, _, current in asked if current and got[question] != "current"]
    assert len(missed) <= 0.1 * sum(bool(current) for _, _, current in asked), missed


@pytest.mark.parametrize("lines", [c for c in CASES if c[0].endswith(("superseded", "forgotten"))])
def test_what_a_memory_no_longer_says_is_not_offered_at_all(lines):
    question, [stale], current = play(0, lines)
    sent = Chat("asking").say(question).text
    assert stale not in sent and current in sent
