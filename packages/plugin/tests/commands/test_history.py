"""`status`, `sessions`, `receipts`, `search` and `expand`."""

import re

import pytest

from magic_hermes_governor.journal.state import DELEGATED_BY
from testbed.chat import KEY, Chat, log_lines

from ..support import Ran, run, run_json


@pytest.fixture(autouse=True)
def at_home(home, monkeypatch):
    monkeypatch.setenv("MAGIC_HERMES_BACKEND", "embedded")
    monkeypatch.chdir(home)


@pytest.fixture
def chat():
    chat = Chat(window=64_000, target=25_000)
    chat.say(f"Audit the logs with {KEY}.", "The checksum is zebra-4471.")
    for _ in range(9):
        chat.say("Read the next one.", output=log_lines(600))
    return chat


def undated(text):
    return re.sub(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", "TIME", text)


def test_before_any_conversation_there_is_an_empty_answer():
    assert run("status") == Ran(0, "Backend: embedded\nScope: profile\nNo conversation yet.\n", "")
    assert run_json("status")["session"] is run_json("status")["pressure"] is None
    assert run_json("sessions") == run_json("receipts") == run_json("search", "zebra") == []


def test_status_has_pressure_folds_spend_and_the_last_error(chat):
    spent = {"role": "historian", "input": 1_000, "cache_read": 200, "output": 50}
    chat.transcript.log("background", {**spent, "error": f"refused {KEY}"})
    chat.transcript.log("background", {**spent, "error": None})
    chat.transcript.flush()
    tokens, folds = chat.fitted.estimate, run_json("receipts")

    lines = undated(run("status").out).splitlines()
    cost = run_json("status")["cost"]
    assert f"Cost: as much as {cost['tokens']:,} input tokens at the full price" in lines[5]
    assert sum(cost["parts"].values()) == cost["tokens"] > tokens
    assert [line for line in lines if not line.startswith(("Cost", " "))] == [
        "Backend: embedded",
        "Scope: profile",
        "Session: chat",
        "Messages: 38 in the journal",
        f"Last request: {tokens:,} of 64,000 tokens ({tokens / 64_000:.0%}), 0 cached",
        f"Folds: {len(folds)}, the last from {folds[-1]['tokens_before']:,}"
        f" to {folds[-1]['tokens_after']:,} tokens (cause: target)",
        "Search: by words; `magic-hermes install --semantic` adds meaning",
        "Background: 2 runs, 2,400 tokens in and 100 out",
        "Last error: refused [redacted] (TIME)",
    ]
    assert run_json("status")["pressure"]["tokens"] == tokens


def test_status_passes_over_a_delegated_task_unless_it_is_named(chat):
    child = Chat("child")
    child.transcript.set_state(DELEGATED_BY, "chat")
    child.say("Count the logs.")
    assert run_json("status")["session"] == "chat"
    assert run_json("status", "--session", "child")["messages"] == 2


def test_sessions_come_latest_first_with_a_masked_title(chat):
    Chat("ann", user="telegram:1").say("Hello\nthere.")
    assert undated(run("sessions").out) == (
        "ann  TIME  2 messages  user:telegram:1  user telegram:1\n    Hello there.\n"
        "chat  TIME  38 messages  profile\n    Audit the logs with [redacted].\n"
    )
    assert [each["session"] for each in run_json("sessions", "--limit", "1")] == ["ann"]


def test_a_receipt_names_what_was_shortened_and_its_ref_gives_it_back(chat):
    receipts = run_json("receipts", "--session", "chat")
    shortened = receipts[0]["shortened"][0]
    assert run_json("expand", shortened["ref"])["text"] == log_lines(600)
    assert f"message {shortened['ordinal']} went from" in run("receipts").out
    assert run_json("receipts", "--limit", "1") == receipts[-1:]


def test_a_ref_expands_from_any_folder_until_it_is_taken_back(chat, tmp_path, monkeypatch):
    chat.tool("ctx_note", content="Ask about the okapi.")
    note, last = run_json("search", "okapi", "--session", "chat")[0]["ref"], chat.ref(38)
    monkeypatch.chdir(tmp_path)
    assert run_json("expand", last) == {"ref": last, "text": "Noted."}
    assert run("expand", f"[{note}]").out == "Ask about the okapi.\n"

    chat.tool("ctx_note", action="update", note_id=1, content="Ask about the gnu.")
    del chat.messages[-4:]
    chat.say("Something else.")

    assert all("was removed" in run("expand", ref).err for ref in (note, last))


@pytest.mark.parametrize("query", ['"', "a AND (", "NEAR(*", "col:umn -x", "\udcff", "%_'"])
def test_a_query_is_only_ever_text(chat, query):
    assert run("search", query).code == 0


@pytest.mark.parametrize(
    ("words", "code", "said"),
    [
        (["search", " "], 1, "the query is empty"),
        (["search", "a", "--limit", "0"], 2, "'0' is not a whole number from 1 up"),
        (["search", "a", "--session", "nope"], 1, "there is no session 'nope'"),
        (["status", "--session", "nope"], 1, "there is no session 'nope'"),
        (["expand", "12"], 1, "'12' is not a ref"),
    ],
)
def test_bad_input_is_named(words, code, said):
    ran = run(*words)
    assert (ran.code, ran.out) == (code, "") and said in ran.err


def test_a_damaged_journal_is_reported_and_left_as_it_is(home):
    path = home / ".hermes" / "magic-hermes" / "journal.db"
    path.parent.mkdir(parents=True)
    path.write_bytes(b"not a journal" * 100)
    for words in (["status"], ["search", "a"], ["remember", "a"]):
        assert run(*words) == Ran(1, "", f"error: {path}: file is not a database\n")
    assert path.read_bytes() == b"not a journal" * 100
