import json
import re
import time
from pathlib import Path

import pytest

from magic_hermes.hermes import standalone
from magic_hermes_governor.model import Completion, Model, Usage
from magic_hermes_governor.recap import days
from testbed.chat import KEY, Chat

from ..recap_support import DAY, command, imported, project, step, turn
from ..support import files_under, run, run_json

pytestmark = pytest.mark.usefixtures(project.__name__)


def recap(*words):
    ran = run("recap", *words)
    assert ran.code == 0, ran.err
    return ran.out


def bare(text):
    return re.sub(r" \[m(\w{12}|emory[\w-]+)\]", "", text)


def test_a_day_has_what_was_asked_done_and_left_open_with_refs_that_expand(home):
    chat = Chat()
    todos = [
        {"content": "Backfill", "status": "pending"},
        {"content": "Port", "status": "completed"},
    ]
    turn(
        chat,
        "Move the export to Postgres.",
        step("write_file", {"path": f"{Path.cwd()}/export.py", "content": "x"}, {}),
        step("patch", {"path": "export.py"}, {"success": True}),
        step("patch", {"path": "missing.py"}, {"error": "no such file"}),
        command("make lint", 2),
        command("make lint", 0),
        command("cat x | grep y", 1),
        command("pytest", 1),
        step("todo", {}, {"todos": todos}),
        reply="**Moved.**",
    )
    chat.remember("Exports run at night.")
    chat.say("ok", "That is all. Shall I deploy it?")
    before = files_under(home)

    shown = recap()

    assert bare(shown).splitlines() == [
        time.strftime("%A %Y-%m-%d · shop"),
        "- Asked: Move the export to Postgres.",
        "  → Moved.",
        "- Changed: export.py (2 times)",
        "- Failed: make lint (exit 2, passed later)",
        "- Failed: pytest (exit 1)",
        "- Memory: #1 saved: Exports run at night.",
        "",
        "Still open · shop",
        "- To do: Backfill",
        "- Still failing: pytest (exit 1)",
        "- Waiting for you: Shall I deploy it?",
    ]
    refs = re.findall(r"\[(m[\w-]+)\]$", shown, re.MULTILINE)
    assert len(refs) == 9 and all(run("expand", ref).code == 0 for ref in refs)
    assert files_under(home) == before


def test_tasks_come_with_their_results_and_a_job_once_a_day():
    for run_number in range(3):
        job = Chat(f"cron_abc_20260101_00000{run_number}")
        rules = "[IMPORTANT: You are running as a scheduled cron job. Be quiet.]"
        job.say(f"{rules}\n\nCheck the backups.", f"Backup {run_number} is fine.")
    turn(Chat("child"), "Count the wombats.", reply="There are 12.", origin="delegated")
    assert bare(recap()).splitlines()[1:] == [
        "- Delegated: Count the wombats.",
        "  → There are 12.",
        "- Scheduled: Check the backups. (3 runs)",
        "  → Backup 2 is fine.",
    ]
    assert "no earlier work" in run("handoff").err
    assert bare(recap("--about", "backups")).splitlines()[1:] == ["- Scheduled: Check the backups."]


def test_it_stays_within_the_period_the_project_and_the_reader(tmp_path, monkeypatch):
    imported("old", [("user", "Paint the fence."), ("assistant", "Done.")], time.time() - 9 * DAY)
    Chat("here").say(f"Deploy with {KEY} \x1b[2J.")
    Chat("ann", user="telegram:7").say("Book the dentist.")
    (tmp_path / "blog").mkdir()
    with monkeypatch.context() as elsewhere:
        elsewhere.chdir(tmp_path / "blog")
        blog = Chat("blog")
        blog.say("Draft the post.")
        blog.remember("Posts go out on Mondays.")

    def seen(*words):
        return re.findall("fence|Deploy|dentist|Draft|Mondays", recap(*words))

    assert seen() == ["Deploy"] and r"with [redacted] \x1b[2J." in recap()
    assert seen("--since", "2w") == ["fence", "Deploy"] and seen("--until", "8d") == ["fence"]
    assert seen("--all") == ["Draft", "Mondays", "Deploy"]
    assert seen("--all", "--user", "telegram:7") == ["dentist"]
    assert seen("--all", "--about", "dentist") == ["dentist"]  # "Nothing mentions dentist."
    assert "since takes a date" in run("recap", "--since", "soon").err


def test_what_was_undone_forgotten_or_erased_is_not_quoted():
    chat = Chat()
    chat.say("Plan the trip. My locker code is 4471.", "Noted, your locker code is 4471.")
    chat.remember("The locker code is 4471.")
    turn(chat, "Open it.", command("open-locker --code 4471", 1))
    chat.say("The heater has the serial Quokkazebra.")
    chat.say("Sell the piano.")
    chat.undo()
    chat.say("Book the train.")
    run_json("forget", "1")
    run("erase", "Quokkazebra")

    for shown in (recap(), recap("--about", "locker"), recap("--json"), run("handoff").out):
        assert not re.search("4471|Quokkazebra|piano", re.sub(r"m\w{12}|\d+\.\d+", "", shown))
    assert "- Asked: Plan the trip. [" in recap() and "- Memory: #1 forgotten [" in recap()


def test_the_request_to_forget_something_does_not_give_it_away():
    chat = Chat()
    chat.say("Plan a menu. My sister Ana has a severe allergy to peanuts.")
    chat.remember("The user's sister Ana has a severe allergy to peanuts.")
    chat.say("What should I avoid?", "Avoid peanuts, because of Ana.")
    chat.say("Forget Ana and the peanuts.", "I no longer know of Ana's allergy to peanuts.")
    chat.tool("ctx_memory", action="archive", ids=[1])
    for shown in (recap(), run("handoff").out):
        assert "peanut" not in shown and "Plan a menu." in shown


def test_a_timeline_ends_with_what_is_current():
    start = time.time() - 40 * DAY
    imported("a", [("user", "Fix the billing. Bill visits on Tuesday.")], start)
    said = [("user", "Bill now visits on Thursday."), ("assistant", "Noted.")]
    imported("b", [*said, ("user", "No wait, make that Friday.")], start + DAY)
    imported("c", [("user", "Rewrite the billing code.")], start + 2 * DAY)
    run_json("remember", "Bill is vegan.")

    timeline, _, current = bare(recap("--about", "bill")).partition("Current · bill\n")

    assert re.findall("^- .*", timeline, re.MULTILINE) == [
        "- Said: Bill visits on Tuesday.",
        "- Said: Bill now visits on Thursday.",
        "- Then: No wait, make that Friday.",
        "- Memory: #1 saved: Bill is vegan.",
    ]
    assert current.splitlines() == [
        "- Memory: #1 Bill is vegan.",
        "- Last said: Bill now visits on Thursday.",
        "- Then: No wait, make that Friday.",
    ]


@pytest.mark.parametrize("name", ["田中", "José", "jose", "src/a_b.py", 'C++ "x'])
def test_any_name_has_a_timeline(name):
    Chat().say('明日田中さんに会う。 José edits src/a_b.py in C++ "x.')
    assert "- Last said: " in recap("--about", name)


def test_a_corrected_statement_is_marked():
    chat = Chat()
    chat.say("Staging listens on port 5433.")
    chat.remember("Staging listens on port 5433.")
    chat.say("Staging moved to port 6432.")
    chat.tool("ctx_memory", action="update", ids=[1], content="Staging listens on port 6432.")
    timeline, _, current = recap("--about", "staging").partition("Current")
    assert "Said: Staging listens on port 5433. (corrected since)" in timeline
    assert "6432" in bare(current) and "5433" not in bare(current)


@pytest.mark.parametrize(
    ("edit", "shell", "failure"),
    [
        (("Edit", {"file_path": "a.py"}), ("Bash", {"command": "make"}), "Exit code 2\nno rule"),
        (("edit", {"filePath": "a.py"}), ("bash", {"command": "make"}), "exited with code 2"),
        (
            ("apply_patch", {"input": "*** Begin Patch\n*** Update File: a.py\n@@\n-a\n+b"}),
            ("exec_command", {"cmd": "make"}),
            "Process exited with code 2",
        ),
        (
            ("shell", {"command": ["apply_patch", "*** Add File: a.py\n+b"]}),
            ("shell", {"command": ["bash", "-lc", "make"]}),
            '{"output": "", "metadata": {"exit_code": 2}}',
        ),
    ],
)
def test_other_agents_calls_are_understood(edit, shell, failure):
    plan = {"plan": [{"step": "Ship", "status": "pending"}]}
    steps = step(*edit, "ok"), step("update_plan", plan, "ok"), step(*shell, failure, is_error=True)
    turn(Chat(), "Build it.", *steps)
    shown = bare(recap())
    assert "- Changed: a.py\n- Failed: make (exit 2)\n" in shown and "- To do: Ship\n" in shown


def test_a_crowded_period_says_what_it_leaves_out():
    for day in range(33):
        imported(
            f"d{day}", [("user", f"Do part {n}.") for n in range(9)], time.time() - day * DAY - 60
        )
    found = run_json("recap", "--since", "1y")
    assert found["has_earlier"] and len(found["days"]) == 31
    assert all(len(day["lines"]) + day["omitted"]["asked"] == 9 for day in found["days"][1:-1])


def test_a_day_with_too_many_calls_says_so_and_a_fork_repeats_nothing(monkeypatch):
    chat = Chat()
    turn(chat, "Build it.", *(command(f"make part{n}", 1) for n in range(4)))
    chat.branch("fork").say("Try another way.")
    assert recap().count("Asked: Build it.") == 1 and "was read" not in recap()
    monkeypatch.setattr(days, "_CALLS_READ", 3)
    shown = recap()
    assert (
        "part0" not in shown and "Failed: make part1" in shown and "later part of this day" in shown
    )


@pytest.mark.parametrize("is_cited", [True, False])
def test_a_summary_keeps_only_true_refs_and_junk_gives_the_plain_recap(monkeypatch, is_cited):
    chat = Chat()
    chat.say(f"Deploy with {KEY}.")

    class Runner:
        def complete(self, model, wanted, messages, cancelled, **_):
            assert KEY not in json.dumps(messages) and "Asked: Deploy" in messages[-1]["content"]
            cited = f" [{chat.ref(1)}]" if is_cited else ""
            return Completion(f"You deployed{cited}. Good [m000000000000].", False, Usage(1))

    monkeypatch.setattr(standalone, "load_hermes", lambda *_: (Runner(), Model()))
    ran = run("recap", "--summarise")
    if is_cited:
        assert ran == (0, f"You deployed [{chat.ref(1)}]. Good.\n", "")
    else:
        assert (ran.code, ran.out) == (1, recap()) and "there is no summary" in ran.err
