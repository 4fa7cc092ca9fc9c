"""What a run reads, what it drops, and what it costs."""

from pathlib import Path

import pytest

from magic_hermes.cli.shell import ShellCaller
from magic_hermes.commands.lessons import open_lessons
from magic_hermes_governor.lessons import Learner
from magic_hermes_governor.model import ChatModel
from testbed.chat import KEY, Chat
from testbed.scribe import checkpoint
from testbed.teacher import LESSON, RELEASE, SAID, memory, skill, work

from ..support import files_under, run
from .support import remembered, waiting


def test_a_run_proposes_with_evidence_states_its_cost_and_changes_no_memory(teacher):
    chat = Chat()
    chat.say(SAID)
    teacher.script = [memory()]
    tokens = lambda: len(teacher.read[0]) // 4 + len(teacher.shown[0]) // 4 + 500  # noqa: E731
    assert run("learn").out.splitlines() == [
        "1. Remember, under PROJECT_RULES",
        f"   {LESSON}",
        f'   > user: "with pnpm here" [{chat.ref(1)}]',
        "",
        "Decide with `magic-hermes review accept N`, `edit N TEXT` or `reject N`.",
        "",
        f"Messages read: 2. Proposed: 1. Cost: 2 calls, {tokens():,} tokens in and 100 out,"
        " of a cap of 100,000.",
    ]
    assert remembered() == [] and LESSON not in Chat("next").say("Hello").text


def test_only_what_is_new_is_read(teacher, proposed):
    assert "No model was called" in run("learn").out
    proposed.branch("fork").say("The kiln is hot.")
    teacher.learn()
    assert len(teacher.shown) == 2 and "kiln" in teacher.shown[1]
    assert f"user: {SAID}" not in teacher.read[1]


def test_history_that_has_a_checkpoint_is_not_read_again(teacher):
    chat = Chat()
    chat.say(SAID, "The lockfile is rebuilt.")
    checkpoint(chat, "Goal: Build", f"Instruction: {SAID}")
    assert teacher.learn(memory())["proposed"]
    assert teacher.read == [] and "lockfile" not in teacher.shown[0]


def test_all_scopes_are_learnt_and_accepted_at_once_but_no_other_readers(teacher, monkeypatch):
    Chat().say(SAID)
    Chat("bob", user="telegram:2").say("My gout is back.")
    Path("other/.git").mkdir(parents=True)
    with monkeypatch.context() as elsewhere:
        elsewhere.chdir("other")
        Chat("other").say("Keep the kiln hot.")
    teacher.learn(memory(), memory("Keep the kiln hot.", "kiln"), options=["--all"])
    assert waiting() == [LESSON] and waiting("--all") == [LESSON, "Keep the kiln hot."]
    assert "gout" not in "".join(teacher.read)
    assert run("review", "--all", "accept", "all").out.count("Remembered") == 2
    assert remembered() == [LESSON] and "No proposal" in run("review", "accept", "all").out


def test_without_a_journal_nothing_is_made(home):
    before = files_under(home)
    assert "Nothing is new" in run("learn").out and "No proposal" in run("review").out
    assert "no proposal 1 is waiting" in run("review", "accept", "1").err
    assert "10,000 or more" in run("learn", "--max-tokens", "lots").err
    assert files_under(home) == before


def test_the_model_sees_no_credential_and_no_other_reader_or_project(teacher, monkeypatch):
    Chat().say(f"{SAID} The key is {KEY}.")
    Chat("bob", user="telegram:2").say("My gout is back.")
    Path("other/.git").mkdir(parents=True)
    with monkeypatch.context() as elsewhere:
        elsewhere.chdir("other")
        Chat("other").say("The kiln is hot.")
    [proposal] = teacher.learn(memory(f"{LESSON} Pay by {KEY}"))["proposed"]
    assert not [word for word in (KEY[:12], "gout", "kiln") if word in teacher.read[0]]
    assert KEY not in proposal["text"] and waiting("--user", "telegram:2") == []
    assert "no proposal 1" in run("review", "--user", "telegram:2", "accept", "1").err


def test_the_cap_holds_and_the_next_run_reads_the_rest_once(teacher):
    for number in range(30):
        Chat(f"part{number}").say(f"Chapter {number}: {'some long words ' * 200}")
    first = teacher.learn(options=["--max-tokens", "20k"])
    assert 0 < first["cost"]["input"] + first["cost"]["output"] <= 20_000 and first["unread"]
    assert "Chapter 29:" in teacher.shown[0]
    assert teacher.learn()["read"] == first["unread"]
    assert {"".join(teacher.read).count(f"user: Chapter {n}:") for n in range(30)} == {1}


def fail(_):
    raise ConnectionError(KEY)


@pytest.mark.parametrize(
    "script",
    ["Sorry.", "", '{"proposals": [{"kind": "mem', pytest.param("[" * 9999, id="deep"), fail],
)
def test_junk_or_an_error_loses_nothing(teacher, script):
    Chat().say(SAID)
    teacher.script = script
    failed = run("learn")
    assert failed.code == 1 and "left for the next run: 2" in failed.out and KEY not in failed.err
    assert "It failed: the model" in run("review").out
    assert len(teacher.shown) <= 2 and teacher.learn(memory())["proposed"]


def test_a_timeout_ends_the_run_and_a_second_run_meanwhile_is_refused(teacher):
    def hang(cancelled):
        assert "another run is learning" in run("learn").err
        assert cancelled.wait(10)
        raise TimeoutError

    context, teacher.script = ShellCaller(Chat().home), hang
    Chat().say(SAID)
    with context:
        lessons = open_lessons(context.profile, context.viewer, context.writable_journal)
        done = Learner(lessons, ["memory"], lambda: (teacher, ChatModel()), timeout=0.05).run()
    assert (done.error, done.unread) == ("the model gave no answer in 0.05 s", 2)
    assert len(teacher.shown) == 1 and teacher.learn(memory())["proposed"]


@pytest.mark.upstream
def test_on_magic_context_only_skills_are_proposed(teacher, isolated_upstream, monkeypatch):
    monkeypatch.delenv("MAGIC_HERMES_BACKEND")
    Chat().say(SAID)
    assert "historian saves memories" in run("learn").out and teacher.shown == []
    for day in ("monday", "friday"):
        work(Chat(day), SAID, RELEASE)
    assert [each["kind"] for each in teacher.learn(memory(), skill())["proposed"]] == ["skill"]
    assert '"kind": "memory"' not in teacher.tasks[0]
    assert "SKILL.md" in run("review", "accept", "1").out
