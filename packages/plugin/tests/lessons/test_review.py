"""A person's decisions, and what else ends a proposal."""

from pathlib import Path

import pytest
from ruamel.yaml import YAML

from magic_hermes.cli.shell import ShellCaller
from magic_hermes.hermes import approval
from magic_hermes_governor.viewer import resolve_viewer
from testbed.chat import Chat
from testbed.teacher import LESSON, RELEASE, SAID, memory, skill, work

from ..support import run, run_json
from .support import remembered, waiting


def test_an_accepted_memory_has_its_source_and_reaches_the_next_conversation(proposed):
    assert "no proposal 9" in run("review", "accept", "1,", "9").err and remembered() == []
    assert run("review", "Accept", "#1").out == f"1. Remembered as #1 in project:{Path.cwd()}.\n"
    [version] = run_json("memories", "--history", "1")[-1:]
    assert (version["author"], version["source"]) == ("user", proposed.ref(3))
    assert waiting() == [] and LESSON in Chat("next").say("Hello").system


@pytest.mark.upstream
def test_accepting_writes_to_magic_contexts_store(proposed, isolated_upstream, monkeypatch):
    monkeypatch.delenv("MAGIC_HERMES_BACKEND")
    run_json("review", "accept", "1")
    assert remembered() == [LESSON] and waiting() == []


def test_an_edited_proposal_still_waits(proposed):
    run_json("review", "edit", "1", "Use", "pnpm 9.")
    assert (waiting(), remembered()) == (["Use pnpm 9."], [])
    run_json("review", "accept", "1")
    assert remembered() == ["Use pnpm 9."]


def test_a_rejected_one_does_not_return_even_after_its_conversation_is_pruned(teacher, proposed):
    run_json("review", "reject", "1")
    Chat("again").say(SAID)
    reworded = memory("Always install packages with pnpm, never with npm.")
    assert teacher.learn(memory(), reworded)["proposed"] == []
    run_json("prune", "--session", "chat")
    Chat("later").say(SAID)
    assert teacher.learn(memory())["proposed"] == []
    assert LESSON in teacher.shown[1] and LESSON not in teacher.shown[2]


def test_a_correction_rewords_the_memory(teacher):
    old = run_json("remember", "Packages are installed with yarn.")
    Chat().say(SAID)
    teacher.learn(memory(replaces=old["ref"]))
    assert run("review", "accept", "1").out == f"1. Reworded memory #1 in project:{Path.cwd()}.\n"
    assert remembered() == [LESSON]


def test_a_conflict_is_found_without_new_messages_and_its_winner_can_be_changed(teacher):
    old, new = (run_json("remember", f"The API listens on port {n}.") for n in (8080, 9090))
    conflict = {"kind": "conflict", "keeps": new["ref"], "replaces": old["ref"], "text": "Newer."}
    swapped = {**conflict, "keeps": old["ref"], "replaces": new["ref"]}
    assert len(teacher.learn(conflict, swapped, {**conflict, "keeps": "memory9"})["proposed"]) == 1
    assert "No model was called" in run("learn").out
    assert "Keep memory #2 and forget #1" in run("review").out
    assert "name the memory to keep: 1 or 2" in run("review", "edit", "1", "both").err
    run_json("review", "edit", "1", "#1")
    run_json("review", "accept", "1")
    assert remembered() == [old["text"]]


def test_a_skill_is_saved_without_its_evidence_and_overwrites_none(teacher):
    chat = Chat()
    for _ in range(2):
        work(chat, "Release it for Ada.", RELEASE)
    teacher.learn(skill(quotes=["twine upload", "for Ada"]))
    theirs = chat.home / "skills" / "devops" / "release-shop" / "SKILL.md"
    theirs.parent.mkdir(parents=True)
    theirs.touch()
    assert waiting() == []
    theirs.unlink()
    run_json("review", "accept", "1")
    _, head, steps = (chat.home / "skills" / "release-shop" / "SKILL.md").read_text().split("---")
    assert YAML().load(head) == {"name": "release-shop", "description": skill()["description"]}
    assert steps.strip() == skill()["text"]


def test_a_gateway_user_gets_no_skill_and_learns_into_a_scope_of_their_own(teacher, monkeypatch):
    monkeypatch.setenv("MAGIC_HERMES_SCOPE", "shop")
    chat, bob = Chat(user="telegram:2"), ["--user", "telegram:2"]
    profile = ShellCaller(chat.home).profile
    chat._viewer = lambda: profile.viewer(Path.cwd(), "telegram:2")
    for _ in range(2):
        work(chat, SAID, RELEASE)
    done = teacher.learn(skill(), memory(), options=["--session", "chat"])
    assert [proposal["kind"] for proposal in done["proposed"]] == ["memory"] and waiting() == []
    assert "in user:telegram:2" in run("review", *bob, "accept", "1").out
    assert (remembered(*bob), remembered()) == ([LESSON], [])


def test_a_shared_chat_learns_from_itself_and_for_itself(teacher):
    Chat("direct", user="telegram:1").say("I have gout.")
    group, there = Chat("group"), ["--session", "group"]
    group._viewer = lambda: resolve_viewer(group.home, Path.cwd(), "chat:telegram:-100")
    group.say(SAID)
    teacher.learn(memory(category="PERSONAL"), options=there)
    assert "gout" not in teacher.shown[0] and waiting("--user", "telegram:1") == []
    assert "in chat:telegram:-100" in run("review", *there, "accept", "1").out


def test_what_was_forgotten_is_neither_waiting_nor_learnt_again(teacher, proposed):
    Chat("other").say(SAID)
    run_json("forget", str(run_json("remember", LESSON)["id"]))
    assert waiting() == [] and teacher.learn(memory())["proposed"] == []
    assert SAID not in "".join(teacher.shown[1:])


@pytest.mark.parametrize("how", ["text", "wording", "ref", "prune"])
def test_erasing_and_pruning_leave_no_copy_in_a_proposal_or_a_report(proposed, how):
    assert LESSON in Path(run_json("report")["path"]).read_text()
    named = {"text": "we install packages", "wording": "are installed", "ref": proposed.ref(3)}
    run_json(*(["erase", named[how]] if how in named else ["prune", "--session", "chat"]))
    files = [path for path in (proposed.home / "magic-hermes").rglob("*") if path.is_file()]
    assert waiting() == [] and not [path for path in files if b"are installed" in path.read_bytes()]


def test_the_report_leaves_out_personal_proposals(teacher):
    Chat().say(SAID)
    teacher.learn(memory(category="PERSONAL"))
    assert waiting() == [LESSON] and run_json("report")["proposals"] == 0


@pytest.mark.parametrize(
    ("command", "is_blocked"),
    [
        ("echo 'magic-hermes review accept 1' | at now", True),
        ("hermes magic review --user telegram:1 edit 2 x", True),
        ("tmux send-keys '/ctx-review accept 1' Enter", True),
        ("magic-hermes review; gh pr review --accept", False),
    ],
)
def test_a_tool_call_that_decides_is_blocked(command, is_blocked, monkeypatch):
    monkeypatch.setenv("MAGIC_HERMES_AGENT_PID", "")
    assert bool(approval.on_tool_call("terminal", {"command": command})) == is_blocked
