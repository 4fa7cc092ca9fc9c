"""Reading a conversation, and naming one by the start of its id."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from magic_hermes_governor.errors import NotFound
from testbed.chat import KEY, Chat, log_lines
from testbed.turns import command, project, turn

from ..support import run, run_json, slash

pytestmark = pytest.mark.usefixtures(project.__name__)


@pytest.fixture
def work():
    chat = Chat("20260314_0915_7c1d")
    chat.say("Port the billing daemon.\nUse Rust.", "It is ported.", output=log_lines(50))
    chat.say(f"Deploy it with {KEY}.", "It is deployed.")
    return chat


def test_a_conversation_has_all_words_and_a_line_for_each_tool(work):
    shown = run("show").out
    assert f"[{work.ref(1)}]\n  Port the billing daemon.\n  Use Rust.\n" in shown
    assert '→ read_file {"path": "notes.txt"}' in shown and "← entry 00000" in shown
    assert "entry 00049" not in shown and "entry 00049" in run("show", "--full").out
    assert [each["ordinal"] for each in run_json("show", "--limit", "2")] == [5, 6]
    assert "(4 messages not shown)" in run("show", "--limit", "2").out


def test_a_ref_is_shown_whole_between_its_request_and_its_reply(work):
    turn(work, "Test it all.", *(command(f"test {n}", 0) for n in range(30)), reply="All pass.")
    work.say("Thanks.")
    shown = run("show", work.ref(37)).out
    assert "Test it all." in shown and "All pass." in shown and "> Tool," in shown
    assert "test 14" in shown and not any(far in shown for far in ("test 29", "Thanks", "Port"))
    assert "entry 00049" in run("show", work.ref(3)).out


def test_a_chat_sees_only_its_own_and_no_credential(work):
    shown = slash(Chat("later"), "/ctx-show 2026")
    assert "It is deployed." in shown and KEY not in shown
    guest = Chat("20260314_1000_guest", user="telegram:7")
    guest.say("Plan my trip.")
    assert "Plan my trip." in slash(guest, "/ctx-show 2026")
    for typed in (work.session, work.ref(1), work.ref(1)[:9]):
        with pytest.raises(NotFound, match="no session or message"):
            slash(guest, f"/ctx-show {typed}")
        assert run("show", typed, "--user", "telegram:7").code == 1


@pytest.mark.parametrize(
    "words",
    [
        "show",
        "status --session",
        "receipts --session",
        "search port --session",
        "handoff",
        "export out.jsonl --session",
        "report",
        "review --session",
    ],
)
def test_any_unambiguous_start_of_a_session_id_will_do(work, words):
    Chat("20260314_1000_0b2e").say("Plan the launch.")
    assert run(*words.split(), "20260314_09").code == 0
    ambiguous = run(*words.split(), "20260314")
    assert ambiguous.code == 1 and "20260314_1000_0b2e, 20260314_0915_7c1d" in ambiguous.err


def test_any_unambiguous_start_of_a_ref_will_do(work):
    start = work.ref(4)[:9]
    assert run_json("expand", start) == {"ref": work.ref(4), "text": "It is ported."}
    assert "It is ported." in work.tool("ctx_expand", ref=start)


def test_a_terminal_gets_a_pager(work):
    screen, terminal = pytest.importorskip("pty").openpty()
    show = [sys.executable, "-m", "magic_hermes.cli", "show", "--full"]
    environment = {**os.environ, "PAGER": "cat > paged.txt", "LINES": "24", "TERM": "xterm"}
    environment.pop("MANPAGER", None)
    subprocess.run(show, stdin=terminal, stdout=terminal, env=environment, check=True)
    os.close(screen)
    os.close(terminal)
    assert Path("paged.txt").read_text() == run("show", "--full").out
