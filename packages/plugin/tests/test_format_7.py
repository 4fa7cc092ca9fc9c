"""A home and an export that b8da938 wrote open whole, and their conversations go on."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from testbed.chat import Chat

from .support import run_json

FORMAT_7 = Path(__file__).parents[2] / "governor/tests/fixtures/format-7"
EXPORTED = [json.loads(line) for line in (FORMAT_7 / "export.jsonl").read_text().splitlines()]
CONVERSATIONS = {line["id"]: line for line in EXPORTED if "id" in line}
TERMINAL, CONTINUED = "20270101_080931_b99aed", "20270101_080940_1028da"
KEPT = {
    "messages": "id, ref, conversation, scope, role, created, body",
    "branches": "*",
    "spans": "message, start, stop, author, kind, speaker",
    "facts": "id, kind, holder, category, content, active",
    "fact_versions": "fact, number, category, content, active, created, author",
    "proposals": "id, scope, state, signature, body",
    "erased": "reader, salt, whole",
    "events": "id, conversation, kind, body",
}


@pytest.fixture
def ours(home, monkeypatch):
    """Return our folder in a Hermes home whose project has been restored to the current folder."""
    project, ours = home / "project", home / ".hermes" / "magic-hermes"
    (project / ".git").mkdir(parents=True)
    monkeypatch.chdir(project)
    monkeypatch.setenv("MAGIC_HERMES_BACKEND", "embedded")
    ours.mkdir(parents=True)
    projects = json.loads((FORMAT_7 / "projects.json").read_text())
    projects["folders"] = {str(project): projects["folders"]["/home/ann/project"]}
    (ours / "projects.json").write_text(json.dumps(projects))
    return ours


@pytest.fixture
def stored(ours):
    shutil.copy(FORMAT_7 / "journal.db", ours)
    shutil.copy(FORMAT_7 / "state.db", ours.parent)


def frozen(name, sql, *parameters):
    with closing(sqlite3.connect(f"{(FORMAT_7 / name).as_uri()}?immutable=1", uri=True)) as db:
        return db.execute(sql, parameters).fetchall()


def resumed(session):
    """Return a chat with the working list that Hermes stored for this session."""
    sql = "SELECT role, content, tool_call_id, tool_calls FROM messages WHERE session_id = ?"
    chat = Chat(session, window=64_000)
    chat.messages = [
        {"role": role, "content": text, "tool_call_id": id_, "tool_calls": json.loads(calls or "0")}
        for role, text, id_, calls in frozen("state.db", f"{sql} AND active ORDER BY id", session)
    ]
    chat.messages = [{name: v for name, v in each.items() if v} for each in chat.messages]
    return chat


def refs_of(session):
    return [record["ref"] for record in CONVERSATIONS[session]["records"]]


@pytest.mark.usefixtures("stored")
class TestTheJournal:
    def test_it_opens_whole(self):
        journal = Chat().journal
        for table, columns in KEPT.items():
            sql = f"SELECT {columns} FROM {table} ORDER BY 1, 2"
            assert journal.query(sql) == frozen("journal.db", sql) != []

    @pytest.mark.parametrize("session", [TERMINAL, CONTINUED, "long", "upstream"])
    def test_a_conversation_resumes_with_its_refs_and_the_projects_memory(self, session):
        chat = resumed(session)
        sent = chat.say("Where were we?")
        assert [entry.ref for entry in chat.transcript.entries[:-2]] == refs_of(session)
        assert "The kiln reaches 1280 degrees." in sent.system
        assert not any(word in sent.text for word in ("magenta", "heron", "91357", "celadon"))

    def test_the_continued_brief_is_still_sent(self):
        assert "Price the bowls" in resumed(CONTINUED).say("Go on.").text

    def test_the_fold_stands_and_the_checkpoint_reaches_the_next_one(self):
        chat = resumed("long")
        assert "batch 0" not in chat.say("Go on.").text
        chat.flush()
        text = chat.say("And on.").text
        assert "Open the pottery shop" in text
        assert "Always fire the kiln on Sundays" in text

    def test_the_erasure_still_holds(self):
        assert "heron" not in Chat().say("The code is heron-5521.").text

    def test_memory_versions_and_the_pending_proposal_are_there(self):
        history = {version["text"] for version in run_json("memories", "--history", "1")}
        assert history == {"The kiln reaches 1200 degrees.", "The kiln reaches 1280 degrees."}
        assert "Prices are written in euros." in json.dumps(run_json("review"))

    def test_a_shared_chat_is_found_by_its_members_alone(self):
        def found(user, query):
            return [hit["text"] for hit in run_json("search", query, "--user", user)]

        assert "celadon" in found("telegram:1", "celadon")[0]
        assert found("telegram:3", "celadon") == found("telegram:2", "salary") == []


@pytest.mark.usefixtures("ours")
def test_the_export_comes_in_whole_and_a_conversation_resumes_from_it():
    run_json("import", str(FORMAT_7 / "export.jsonl"))
    for session, line in CONVERSATIONS.items():
        chat = Chat(session)
        assert chat.recorded == [message.get("content") or "" for message in line["messages"]]
        assert [entry.ref for entry in chat.transcript.entries] == refs_of(session)
    chat = Chat(TERMINAL)
    chat.messages = [*CONVERSATIONS[TERMINAL]["messages"]]
    system = chat.say("Where were we?").system
    assert "1280 degrees" in system
    assert "Order cobalt glaze." in system
    assert [entry.ref for entry in chat.transcript.entries[:-2]] == refs_of(TERMINAL)
