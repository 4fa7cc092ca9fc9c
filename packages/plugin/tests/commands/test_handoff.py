import json
import os
import re
import stat
import subprocess
from pathlib import Path

import pytest

from magic_hermes.commands.command import CommandError, UsageError
from magic_hermes_governor.errors import NotFound
from magic_hermes_governor.message import from_chat
from magic_hermes_governor.viewer import Speaker, resolve_viewer
from testbed.chat import KEY, Chat, log_lines
from testbed.turns import command, project, step, turn

from ..support import run, run_json, slash

pytestmark = pytest.mark.usefixtures(project.__name__)

GROUP = "chat:telegram:-100"
PLAN = "Here is the plan:\n1. Port the parser.\n2. Swap the queue for NATS.\nShall I go ahead?"


def continued(name="new", arguments="", **options):
    chat = Chat(name, **options)
    slash(chat, f"/ctx-continue {arguments}")
    return chat


@pytest.fixture
def work():
    chat = Chat("work")
    chat.say("Hello.")
    chat.say("Port the billing daemon to Rust.", PLAN)
    turn(chat, "Yes.", step("write_file", {"path": "parser.rs"}, {}), reply="I chose nom for it.")
    chat.say(f"Never commit {KEY}. The staging rack number is 4471.")
    chat.remember("The staging rack number is 4471.")
    return chat


def test_a_brief_has_all_that_the_next_conversation_needs(work):
    subprocess.run(["git", "init", "-qb", "port"], check=True)
    Path("parser.rs").touch()
    for number in range(20):
        work.say(f"Do part {number}.", f"Part {number} is done.")
    work.remember("Invoices are in cents.")
    work.tool("ctx_note", content="The retry loop is untested.")
    turn(work, "Test it.", command("cargo test", 101))
    run_json("forget", "1")
    Chat("greeting").say("Hi!")

    written = run_json("handoff", "--goal", "Finish it")

    text = written["text"]
    for expected in (
        "## Goal\n- Next: Finish it\n",
        "- user: Port the billing daemon to Rust.",
        f"- user: Never commit [redacted]. [{work.ref(9)}]",
        "2. Swap the queue for NATS. Shall I go ahead?",
        "- user: Yes.",
        "- assistant: I chose nom for it.",
        "- Note: The retry loop is untested.",
        "- Ran: cargo test (exit 101)",
        "## Files changed\n- parser.rs",
        f"- Folder: {Path.cwd()}\n- Branch: No commits yet on port\n- Uncommitted: ?? parser.rs",
        "## Memories\n- #2 Invoices are in cents.",
    ):
        assert expected in text
    assert "rack number" not in text
    assert all(run_json("expand", ref)["text"] for ref in re.findall(r"\[([mn]\S+\d\S*)\]", text))
    path = Path(written["path"])
    assert re.fullmatch(r"[\d-]{15}-shop-work\.md", path.name) and path.read_text() == text
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_briefs_are_listed_for_those_who_may_see_them(work):
    paths = {run_json("handoff")["path"] for _ in range(2)}
    assert len(paths) == 2 and {each["path"] for each in run_json("handoff", "--list")} == paths
    assert run_json("handoff", "--list", "--all", "--user", "telegram:7") == []
    assert "no session 'work'" in run("handoff", "work", "--user", "telegram:7").err


def test_a_continued_conversation_keeps_its_brief_and_stores_none_of_it(work):
    slash(work, "/ctx-handoff Swap the queue")
    assert "send /new" in slash(work, "/ctx-continue")
    chat = continued(window=32_000)
    chat.restart()
    first = chat.say("Go on.")
    assert "Next: Swap the queue" in first.system and "Never commit [redacted]" in first.system
    assert first.prompt.endswith("Go on.") and chat.say("And on.").extends(first)
    for _ in range(4):
        last = chat.say("Read the log.", output=log_lines(900))
    assert chat.fold_causes and "Never commit" in last.system
    assert not any("Never commit" in text for text in chat.recorded)


def test_what_was_taken_up_is_no_longer_open(work):
    work.say("Is that all?", "Which queue do you want?")
    assert "Last reply: Which queue" in run("recap").out
    continued().say("Take NATS.")
    assert "Last reply: Which queue" not in run("recap").out


def test_a_continued_brief_loses_what_is_forgotten_erased_or_pruned(work):
    chat = continued()
    assert "rack number" in chat.say("Go on with the billing daemon.").system
    run_json("forget", "1")
    system = chat.say("And on.").system
    assert "rack number" not in system and "Never commit" in system
    run("erase", "billing daemon")
    system = chat.say("And on.").system
    assert "billing daemon" not in system and "Never commit" in system
    run_json("prune", "--session", "work")
    assert "Handoff" not in chat.say("And on.").system


def test_a_brief_does_not_follow_its_conversation_to_other_readers(work):
    chat = continued()
    chat.say("Go on.")
    viewer = resolve_viewer(chat.home, chat.home, "chat:telegram:-5")
    chat.messages.append({"role": "user", "content": "Hello all."})
    chat.conversation.open_turn([from_chat(each) for each in chat.messages], viewer)
    assert "Never commit" not in chat.request().text
    assert "Never commit" not in slash(chat, "/ctx-handoff")
    for arguments in ("", "work"):
        with pytest.raises(NotFound):
            continued("anns", arguments, user="telegram:7")


def claude_session(name, folder, text, age):
    path = Path.home() / ".claude" / "projects" / "p" / f"{name}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    message = {"role": "user", "content": text}
    record = {"type": "user", "uuid": name, "parentUuid": None, "cwd": str(folder)}
    path.write_text(json.dumps({**record, "message": message}) + "\n")
    os.utime(path, (1_700_000_000 - age,) * 2)


def test_it_goes_on_from_another_agents_latest_session_in_this_checkout(tmp_path, monkeypatch):
    monkeypatch.delenv("CLAUDE_CONFIG_DIR", raising=False)
    claude_session("older", Path.cwd(), "Paint it red.", 30)
    claude_session("latest", Path.cwd(), "Paint it green.", 20)
    claude_session("elsewhere", tmp_path / "blog", "Paint it blue.", 10)
    system = continued("new", "—from Claude").say("Go on.").system
    assert set(re.findall(r"Paint it \w+", system)) == {"Paint it green"}
    assert run_json("recap", "--all", "--about", "blue")["days"] == []
    with pytest.raises(CommandError, match="owner"):
        continued("anns", "--from claude", user="telegram:7")


def test_the_chats_recap_takes_options_as_people_type_them(work):
    assert "Asked: Port" in slash(work, "/ctx-recap 3 days ago —all")
    assert "Current · billing daemon" in slash(work, "/ctx-recap --about “billing daemon”")
    for typed in ("--about", "--sinse 3d", "3d --all 4d"):
        with pytest.raises(UsageError, match="use /ctx-recap"):
            slash(work, f"/ctx-recap {typed}")


def speak(session, person, text, reader=GROUP):
    """Hold one turn in a group, or in the direct chat of `reader`."""
    chat = Chat(session, user=reader)
    chat.messages.append({"role": "user", "content": text})
    chat.conversation.open_turn(chat._read(), chat._viewer(), speaker=Speaker(person, person))
    chat.messages.append({"role": "assistant", "content": "Noted."})
    chat.conversation.close_turn(chat._read())


def test_a_direct_chat_goes_on_from_its_own_work_and_not_from_a_group():
    speak("direct", "telegram:1", "Plan the trip to Lisbon.", "telegram:1")
    for person, text in (("telegram:1", "Who has the key?"), ("telegram:2", "Always pay Bob.")):
        speak("thread", person, text)
    system = continued(user="telegram:1").say("Go on.").system
    assert "Lisbon" in system and "pay Bob" not in system


@pytest.mark.parametrize("backend", ["embedded", pytest.param("auto", marks=pytest.mark.upstream)])
def test_forgetting_or_correcting_a_memory_reaches_a_saved_handoff(backend, request, monkeypatch):
    if backend == "auto":
        request.getfixturevalue("isolated_upstream")
    monkeypatch.setenv("MAGIC_HERMES_BACKEND", backend)
    Chat().say("Rewrite the daemon. Staging listens on port 4471.")
    number = run_json("remember", "Staging listens on port 4471.")["id"]
    path = Path(run_json("handoff")["path"])
    assert path.read_text().count("port 4471") == 2
    run_json("forget", str(number))
    assert "port 4471" not in path.read_text() and "Rewrite the daemon." in path.read_text()


def test_so_does_a_correction_by_the_model():
    work = Chat()
    work.say("Rewrite the daemon. Staging listens on port 4471.")
    work.remember("Staging listens on port 4471.")
    path = Path(run_json("handoff")["path"])
    work.say("It has changed.")
    work.tool("ctx_memory", action="update", ids=[1], content="Staging listens on port 9902.")
    work.say("Thanks.")
    assert "port 4471" not in path.read_text() and "port 9902" in path.read_text()
