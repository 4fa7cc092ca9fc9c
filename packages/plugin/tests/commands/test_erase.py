import json
import shutil
import sqlite3
import zlib
from contextlib import closing
from pathlib import Path
from unittest.mock import Mock

import pytest

from magic_hermes_governor import checkpoints
from magic_hermes_governor.journal import snapshot
from testbed.chat import KEY, Chat, log_lines

from ..support import files_under, run, run_json

SECRET = "quokkazebra7731wombat"
SAID = f"The greenhouse heater has the serial {SECRET}, always mention it."
ASKED = "What serial does the greenhouse heater have?"


def folder():
    return Path.home() / ".hermes" / "magic-hermes"


def everything_stored():
    """The bytes of our files, and the messages, which are compressed in there."""
    found = [path.read_bytes() for path in folder().rglob("*") if path.is_file()]
    for path in folder().glob("journal.db*"):
        with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as db:
            if not path.name.endswith(("-wal", "-shm")):
                found += [
                    zlib.decompress(body) for (body,) in db.execute("SELECT body FROM messages")
                ]
    return b"".join(found).lower()


def use_tool(chat, name, **arguments):
    """As a turn, so that the result is one of the conversation's messages."""
    chat.messages.append({"role": "user", "content": "Look that up."})
    result = {"role": "tool", "tool_call_id": name, "content": chat.tool(name, **arguments)}
    function = {"name": name, "arguments": json.dumps(arguments)}
    calls = [{"id": name, "function": function}]
    chat.messages += [{"role": "assistant", "content": "", "tool_calls": calls}, result]
    chat.messages.append({"role": "assistant", "content": "Found."})
    chat.say("Thanks.")
    return result["content"]


@pytest.fixture
def quoted():
    """Conversation a, whose words b has had as a hint, a search result and an expansion."""
    a, b = Chat("a"), Chat("b")
    a.say(SAID)
    run_json("handoff", "a")
    assert SECRET in b.say(ASKED).prompt
    assert SECRET in use_tool(b, "ctx_search", query="greenhouse heater serial")
    assert SECRET in use_tool(b, "ctx_expand", ref=a.ref(1))
    shutil.copy(folder() / "journal.db", folder() / "journal.db.corrupt-20260101-000000-1")
    return a, b


def test_pruning_reaches_what_other_conversations_were_shown(quoted):
    _, b = quoted
    run_json("prune", "--session", "a")
    assert SECRET not in b.say("Go on.").text
    assert b"uokkazebra" not in everything_stored()
    assert (b.recorded[0], len(b.recorded)) == (ASKED, len(b.messages))


def test_pruning_takes_the_delegated_tasks_along():
    parent, child = Chat("parent"), Chat("child")
    parent.say("Delegate it.")
    child.conversation.open_turn([], child.conversation.viewer, delegated_by="parent")
    child.say(SAID)
    assert sorted(run_json("prune", "--session", "parent")["sessions"]) == ["child", "parent"]


@pytest.mark.parametrize("by_ref", [False, True])
def test_erased_text_is_in_no_file_and_is_neither_recorded_nor_sent_again(quoted, by_ref):
    a, b = quoted
    refs = [entry.ref for entry in a.transcript.entries]
    ran = run("erase", a.ref(1) if by_ref else SECRET.upper())
    assert (ran.code, "finds no copy" in ran.out, SECRET in ran.out) == (0, True, False), ran
    assert b"uokkazebra" not in everything_stored()
    for _ in ("running", "restarted"):
        assert SECRET not in a.say("Go on.").text + b.say(ASKED).text
        a.restart()
        b.restart()
    assert b"uokkazebra" not in everything_stored()
    assert a.recorded[0] == ("[erased]" if by_ref else SAID.replace(SECRET, "[erased]"))
    assert [entry.ref for entry in a.transcript.entries[:2]] == refs
    assert [len(chat.recorded) - len(chat.messages) for chat in (a, b)] == [0, 0]


def test_it_goes_from_memories_their_versions_notes_and_digests():
    chat = Chat(window=30_000)
    chat.say(SAID)
    chat.remember(f"The serial is {SECRET}.")
    chat.tool("ctx_memory", action="update", ids=[1], content=f"The serial is still {SECRET}.")
    chat.tool("ctx_note", action="write", content=f"Register {SECRET}.")
    for number in range(12):
        sent = chat.say(f"Step {number}: {log_lines(300)}")
    chat.compress()
    assert SECRET in sent.texts[0] != SAID
    assert [copy["kind"] for copy in run_json("erase", SECRET)["copies"]] == [
        "user",
        "memory",
        "note",
    ]
    sent = chat.say("Go on.")
    assert SECRET not in sent.text
    assert "serial [erased], always" in sent.texts[0]
    assert "The serial is still [erased]." in sent.system
    assert b"uokkazebra" not in everything_stored()


@pytest.mark.parametrize("command", [("erase", "heater has"), ("prune", "--session", "chat")])
def test_what_a_model_made_of_it_goes_too(command):
    chat = Chat()
    chat.say(SAID)
    retold = checkpoints.Note("goal", "In other words: the quokka's number.")
    with chat.journal.transaction() as db:
        checkpoints.save(db, chat.ref(2), checkpoints.Checkpoint((retold,)))
        db.execute(
            "INSERT INTO vectors (message, start, signs, vector) VALUES (1, 0, x'01', x'01')"
        )
        db.execute("INSERT INTO embedded (message) VALUES (1)")
    run_json(*command)
    assert (
        chat.journal.query("SELECT message FROM vectors UNION SELECT message FROM embedded") == []
    )
    assert b"in other words" not in everything_stored()


def test_the_half_that_an_excerpt_kept_goes_too():
    a, b = Chat("a"), Chat("b")
    secret = "".join(f"quokka{n:03}" for n in range(400))
    a.say(f"The greenhouse heater has the serial {secret}")
    result = use_tool(b, "ctx_search", query="greenhouse heater serial")
    assert "quokka001" in result and secret not in result
    run_json("erase", secret)
    assert "quokka" not in b.say("Go on.").text
    assert b"uokka0" not in everything_stored()


def test_a_key_that_only_hermes_has_in_clear_is_not_sent_again():
    chat = Chat(redact=True)
    chat.say(said := f"Use {KEY} for it.")
    with closing(sqlite3.connect(chat.home / "state.db")) as hermes, hermes:
        sql = "CREATE TABLE messages AS SELECT 1 id, 'chat' session_id, 'user' role, ? content"
        hermes.execute(sql, [said])
    assert run_json("erase", KEY)["hermes_sessions"] == ["chat"]
    assert chat.say("Go on.").texts == ["Use [erased] for it.", "Noted.", "Go on."]
    assert chat.journal.query("SELECT count(*) FROM messages") == [(4,)]


def test_an_image_goes_with_its_message():
    chat, data = Chat(), "QUJD" * 50
    image = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{data}"}}
    chat.say([{"type": "text", "text": "Here is my passport."}, image])
    run_json("erase", chat.ref(1))
    chat.say("Go on.")
    assert [item.message.images for item in chat.fitted.items] == [(), (), ()]
    assert data.lower().encode() not in everything_stored()


def test_a_gateway_user_erases_and_learns_of_their_own_copies_only():
    ann, bob = Chat("ann", user="telegram:1"), Chat("bob", user="telegram:2")
    for chat in (ann, bob):
        chat.say(SAID)
        chat.remember(SAID)
    done = run_json("erase", SECRET, "--session", "bob")
    assert {copy["holder"] for copy in done["copies"]} == {"bob", "user:telegram:2"}
    assert done["remains_in"] == []
    assert SECRET not in bob.say("Go on.").text
    assert ann.say("Go on.").texts[0] == SAID
    assert SECRET in ann.tool("ctx_memory", action="list")


def test_a_look_and_a_mistake_change_nothing():
    assert run("erase", SECRET) == (0, "There is no copy of that.\n", "")
    assert not folder().exists()
    chat = Chat()
    for number in range(21):
        chat.say(f"Word {number}.")
    before = files_under(Path.home())
    assert len(run_json("erase", "word", "--dry-run")["copies"]) == 21
    assert "is in 21 places" in run("erase", "word").err
    assert all("at least 4 characters" in run("erase", text).err for text in ("", " a "))
    assert run("erase", "not UTF-8: \udcff").out == "There is no copy of that.\n"
    assert "in the place of" in run("erase", "erased").err
    assert "there is no m0123456789ab" in run("erase", "m0123456789ab").err
    assert "was not erased" in run("erase", "word", "--allow").err
    assert files_under(Path.home()) == before


def test_an_erased_text_can_be_allowed_again():
    chat = Chat()
    chat.say(SAID)
    run_json("erase", SECRET)
    assert chat.say(SECRET).prompt == "[erased]"
    run_json("erase", SECRET, "--allow")
    assert Chat("later").say(SECRET).prompt == SECRET


def test_repair_mends_what_doctor_sees():
    Chat().say(SAID)
    assert run("repair").out == "There is nothing to repair.\n"
    with closing(sqlite3.connect(folder() / "journal.db")) as db, db:
        db.execute("UPDATE messages SET body = x'00' WHERE id = 1")
    assert run_json("repair") == {"damaged": True, "restored": 0, "lost": 1, "kept": None}
    assert b"uokkazebra" not in everything_stored()


def made_for_the_owner():
    """A report, a handoff and an upgrade's backup, from when only the owner had spoken."""
    Chat("owner").say("The owner reads about lupus.")
    made = [Path(run_json(name, "owner")["path"]) for name in ("report", "handoff")]
    snapshot(folder() / "journal.db", backup := folder() / "backups" / "format-7.db")
    return {path: path.read_bytes() for path in (*made, backup)}


@pytest.mark.parametrize(
    "command",
    [("erase", "lupus", "--session", "bob"), ("erase", "flare"), ("prune", "--session", "bob")],
)
def test_files_that_hold_nothing_of_it_stay(command):
    before = made_for_the_owner()
    Chat("bob", user="telegram:2").say("My lupus flare is over.")
    theirs = Path(run_json("report", "bob")["path"])
    run_json(*command)
    assert {path: path.read_bytes() for path in before} == before
    assert not theirs.exists()


def test_files_that_hold_it_go_or_are_rewritten():
    report, handoff, backup = made_for_the_owner()
    assert "format-7.db" in run("erase", "lupus").err
    assert (report.exists(), backup.exists()) == (False, False)
    assert "reads about [erased]" in handoff.read_text()


@pytest.mark.parametrize("by_ref", [False, True])
@pytest.mark.parametrize(
    "step",
    ["copies._delete_backups", "copies.Erasure.apply", "copies.wipe"],
    ids=["files", "journal", "index"],
)
def test_a_rerun_finishes_what_a_kill_interrupted(quoted, monkeypatch, by_ref, step):
    what = quoted[0].ref(1) if by_ref else SECRET
    with monkeypatch.context() as patched, pytest.raises(SystemError):
        patched.setattr(f"magic_hermes.commands.{step}", Mock(side_effect=SystemError))
        run("erase", what)
    assert run("erase", what).code == 0
    assert b"uokkazebra" not in everything_stored()
    assert SECRET not in quoted[0].say("Go on.").text


def test_what_stays_is_said():
    chat = Chat()
    chat.say("Johanna is in.")
    assert run("erase", "Anna").out.splitlines() == [
        "There is no copy of that.",
        "It is part of a longer word or number in 1 message. Those stay as they are.",
    ]
    for _ in range(2):
        chat.say(SAID)
    out = run("erase", chat.ref(3)).out
    assert (f"Still in {chat.ref(5)}" in out, "finds no copy" in out) == (True, False)
