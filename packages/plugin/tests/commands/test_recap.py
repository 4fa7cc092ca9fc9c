import json
import re
import time
from pathlib import Path

import pytest

from magic_hermes.hermes import standalone
from magic_hermes_governor.model import ChatModel, Completion, Usage
from testbed.chat import KEY, Chat
from testbed.turns import DAY, command, imported, project, step, turn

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


@pytest.mark.parametrize("is_cited", [True, False])
def test_a_summary_keeps_only_true_refs_and_junk_gives_the_plain_recap(monkeypatch, is_cited):
    chat = Chat()
    chat.say(f"Deploy with {KEY}.")

    class Runner:
        def complete(self, model, wanted, messages, cancelled, **_):
            assert KEY not in json.dumps(messages) and "Asked: Deploy" in messages[-1]["content"]
            cited = f" [{chat.ref(1)}]" if is_cited else ""
            return Completion(f"You deployed{cited}. Good [m000000000000].", False, Usage(1))

    monkeypatch.setattr(standalone, "load_hermes", lambda *_: (Runner(), ChatModel()))
    ran = run("recap", "--summarise")
    if is_cited:
        assert ran == (0, f"You deployed [{chat.ref(1)}]. Good.\n", "")
    else:
        assert (ran.code, ran.out) == (1, recap()) and "there is no summary" in ran.err
