import time

import pytest

from magic_hermes_governor.errors import NotFound
from magic_hermes_governor.recap import days
from testbed.chat import Chat
from testbed.turns import DAY, command, imported, project, step, turn

from .support import bare, brief, recap, recap_data

pytestmark = pytest.mark.usefixtures(project.__name__)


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
    with pytest.raises(NotFound, match="no earlier work"):
        brief()
    assert bare(recap(about="backups")).splitlines()[1:] == ["- Scheduled: Check the backups."]


def test_the_request_to_forget_something_does_not_give_it_away():
    chat = Chat()
    chat.say("Plan a menu. My sister Ana has a severe allergy to peanuts.")
    chat.remember("The user's sister Ana has a severe allergy to peanuts.")
    chat.say("What should I avoid?", "Avoid peanuts, because of Ana.")
    chat.say("Forget Ana and the peanuts.", "I no longer know of Ana's allergy to peanuts.")
    chat.tool("ctx_memory", action="archive", ids=[1])
    for shown in (recap(), brief()):
        assert "peanut" not in shown and "Plan a menu." in shown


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
    assert "- Changed: a.py\n" in shown and "- To do: Ship\n- Ran: make (exit 2)\n" in shown


def test_a_crowded_period_says_what_it_leaves_out():
    for day in range(33):
        imported(
            f"d{day}", [("user", f"Do part {n}.") for n in range(9)], time.time() - day * DAY - 60
        )
    found = recap_data(since="1y")
    assert found.has_earlier and len(found.days) == 31
    assert all(len(day.lines) + day.omitted["asked"] == 9 for day in found.days[1:-1])


def test_a_day_with_too_many_calls_says_so_and_a_fork_repeats_nothing(monkeypatch):
    chat = Chat()
    turn(chat, "Build it.", *(step("write_file", {"path": f"part{n}"}, {}) for n in range(4)))
    chat.branch("fork").say("Try another way.")
    assert recap().count("Asked: Build it.") == 1 and "was read" not in recap()
    monkeypatch.setattr(days, "_CALLS_READ", 3)
    shown = recap()
    assert "part0" not in shown and "Changed: part1" in shown and "later part of this day" in shown


def test_commands_come_with_their_outcomes_and_no_verdict():
    runs = command("check.sh --fast", 1), command("check.sh"), command("publish.sh", 1)
    started = step("terminal", {"command": "make all"}, {"session_id": "proc_1", "exit_code": 0})
    chat = Chat()
    turn(chat, "Ship it.", started, *runs)
    for shown in map(bare, (recap(), brief())):
        assert (
            "- Ran: check.sh --fast (exit 1)\n- Ran: check.sh (exit 0)\n"
            "- Ran: publish.sh (exit 1)\n"
            "- In the background: make all (proc_1): no end reported\n"
        ) in shown
    ended = {"session_id": "proc_1", "status": "exited", "exit_code": 2}
    turn(chat, "And now?", step("process", {"action": "poll"}, ended))
    assert all("make all (proc_1): exit 2" in shown for shown in (recap(), brief()))


def test_a_long_evening_shows_its_commits_and_its_longest_turns():
    chat = Chat()
    for number in range(20):
        output = {"output": f"[main abc12{number:02}] Move part {number}", "exit_code": 0}
        turn(chat, f"Move part {number}.", step("terminal", {"command": "git commit -a"}, output))
        chat.say("wow")
    shown = recap()
    assert shown.count("- Commit: abc12") == 20 and "wow" not in shown
    assert "- Asked: 32 more" in shown and "- abc1200 Move part 0 [" in brief()
