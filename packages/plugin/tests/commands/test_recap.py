import json
import re
import threading
import time
from pathlib import Path

import pytest

from magic_hermes.hermes import standalone
from magic_hermes_governor.checkpoints import CheckpointWriter
from magic_hermes_governor.model import ChatModel, Completion, Usage
from testbed.chat import KEY, Chat
from testbed.scribe import Scribe, checkpoint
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
        "- Memory: #1 saved: Exports run at night.",
        "",
        time.strftime("Where it stood on %A %Y-%m-%d · shop"),
        "- To do: Backfill",
        "- Ran: make lint (exit 0)",
        "- Ran: cat x | grep y (exit 1)",
        "- Ran: pytest (exit 1)",
        "- Last reply: That is all. Shall I deploy it?",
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


def test_times_are_iso_and_paths_stay_short_after_a_merge(tmp_path, monkeypatch):
    turn(Chat(), "Write it.", step("write_file", {"path": f"{Path.cwd()}/src/a.py"}, {}))
    run("handoff")
    times = [run_json("recap")["days"][0]["lines"][0], *run_json("handoff", "--list")]
    assert all(re.fullmatch(r"[\d-]{10}T[\d:]{8}Z", each["created"]) for each in times)
    (tmp_path / "store").mkdir()
    monkeypatch.chdir(tmp_path / "store")
    run_json("scope", "merge", str(tmp_path / "shop"), "--yes")
    assert "- Changed: src/a.py [" in recap()


def test_imported_history_gets_a_checkpoint_when_a_command_asks(monkeypatch):
    imported("old", [("user", "Paint the fence."), ("assistant", "Done.")], time.time() - 60)
    scribe = Scribe("I refuse.")
    monkeypatch.setattr(standalone, "load_hermes", lambda *_: (scribe, ChatModel()))
    assert "not up to date" in run("checkpoint").err
    scribe.script = "Goal: Paint\nDone: The fence is green"
    assert all("- Done: The fence is green [" in run("checkpoint").out for _ in range(2))
    assert len(scribe.excerpts) == 2 and "- Done: The fence is green [" in recap()
    assert "The fence is green" in Path(run_json("report")["path"]).read_text()


def test_a_checkpoint_is_exported_and_pruned_with_its_messages(tmp_path):
    chat = Chat()
    chat.say("Paint the fence.")
    checkpoint(chat, "Goal: Paint", "Done: The fence is green")
    run_json("export", str(tmp_path / "all.jsonl"))
    run_json("prune", "--session", "chat")
    assert chat.conversation.journal.query("SELECT * FROM checkpoints") == []
    run_json("import", str(tmp_path / "all.jsonl"))
    assert "- Done: The fence is green [" in recap()


def test_erasing_leaves_no_paraphrase_and_an_old_export_brings_none_back(tmp_path):
    chat, later = Chat(), Chat("later", completer=Scribe("Goal: Go on about the lump"))
    chat.say("My biopsy was positive.")
    chat.say("Book the train.")
    checkpoint(chat, "Goal: Travel", "Open: See a doctor about the lump")
    run_json("export", str(tmp_path / "all.jsonl"))
    handoff = Path(run_json("handoff")["path"])
    assert "lump" in later.say("Pack the bags.").system and "lump" in handoff.read_text()
    job = later.conversation.final_checkpoint()
    CheckpointWriter(later.journal, later.options.completer).write_all(job, threading.Event())

    run_json("erase", "biopsy was positive")

    assert "lump" not in recap() + later.say("And on.").text
    assert not (handoff.exists() and "lump" in handoff.read_text())
    run_json("prune", "--session", "chat")
    run_json("import", str(tmp_path / "all.jsonl"))
    assert "Book the train." in recap() and "lump" not in recap()
