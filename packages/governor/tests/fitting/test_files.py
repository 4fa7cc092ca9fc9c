"""A file in use stays in view as its real reads and edits, and never as a text that we made."""

import pytest

from ..support import Chat, assert_valid, filler, shown, text_of
from .work import call, fold, patch, read, run

LINES = [f"    total_{n} = compute(part={n})" for n in range(60)]
SOURCE = "\n".join(LINES)


@pytest.fixture
def chat(tmp_path):
    return Chat(tmp_path / "journal.db", window=200_000)


def kept(chat, *steps):
    """Fold twice, and return the steps that are still in the request, each with its result."""
    chat.turn("Edit it.", *steps)
    fold(chat)
    request = fold(chat)
    assert_valid(request)
    results = {m.call_id: m.text for m in shown(request) if m.role == "tool"}
    said = {raw["tool_call_id"]: raw["content"] for _, raw in steps}
    return [
        (step, "whole" if results[call_id] == said[call_id] else "stub")
        for call_id in results
        for step in steps
        if step[1]["tool_call_id"] == call_id
    ]


def test_a_file_is_shown_by_its_last_read_and_each_edit_since(chat):
    old, last = read("a.py", SOURCE), read("./a.py", SOURCE)
    edits = [patch("/repo/a.py", "part=7)", "part=seven)"), patch("a.py", "seven", "SEVEN")]
    assert kept(chat, old, last, *edits) == [(step, "whole") for step in (last, *edits)]


def test_an_edit_that_matched_loosely_is_shown_as_it_was_made(chat):
    steps = [read("a.py", SOURCE), patch("a.py", "total_9  =  compute(part=9)", "fixed()")]
    assert kept(chat, *steps) == [(step, "whole") for step in steps]


def test_a_part_is_shown_with_the_call_that_asked_for_a_part(chat):
    part = read("a.py", "\n".join(LINES[:20]), 300, limit=20)
    assert kept(chat, part) == [(part, "whole")]
    assert '"offset": 300, "limit": 20' in text_of(chat.requests[-1])


def test_a_patch_of_several_files_follows_the_read_of_each(chat):
    hunks = f"*** Update File: a.py\n@@ x @@\n {LINES[1]}\n-{LINES[2]}\n+    added()\n"
    body = f"*** Begin Patch\n{hunks}*** Delete File: b.py\n*** End Patch"
    steps = [read("a.py", SOURCE), call("patch", {"success": True}, mode="patch", patch=body)]
    assert kept(chat, *steps) == [(step, "whole") for step in steps]


def test_a_command_that_named_the_file_stays_behind_its_read(chat):
    first, sed = read("src/a.py", SOURCE), run("sed -i s/total/sum/ src/a.py", filler(900))
    assert kept(chat, first, run("ls", filler(900)), sed) == [(first, "whole"), (sed, "stub")]
    assert "may have changed one since" in chat.requests[-1].items[0].message.text


@pytest.mark.parametrize("command", ["git stash", "git -C repo checkout main", "git reset --hard"])
def test_nothing_is_kept_from_before_git_changed_the_files(chat, command):
    assert kept(chat, read("a.py", SOURCE), patch("a.py", "=1)", "=2)"), run(command)) == []


def test_a_read_is_not_kept_without_an_edit_that_is_too_large_to_keep(chat):
    assert kept(chat, read("a.py", SOURCE), patch("a.py", "=1)", filler(30_000))) == []


def test_the_file_being_edited_outranks_those_only_read(chat):
    first = read("a.py", SOURCE)
    edits = [patch("a.py", f"part={n})", f"piece={n})") for n in range(5)]
    others = [read(f"other_{n}.py", filler(2_000, f"o{n}")) for n in range(12)]
    steps = kept(chat, first, *edits, *others)
    assert (first, "whole") in steps
    assert (others[0], "whole") not in steps


def test_a_survey_that_never_returns_to_a_file_keeps_none(chat):
    reads = [read(f"paper_{n}.txt", filler(300, f"p{n}")) for n in range(40)]
    assert kept(chat, *reads) == []


def test_of_other_output_only_the_names_are_kept(chat):
    chat.turn("Look.", run("cat *", f"def loadInvoice(): pass\n{SOURCE}"))
    text = text_of(fold(chat))
    assert "loadInvoice" in text
    assert "compute(part" not in text


def test_a_stub_says_what_was_run_and_how_it_ended(tmp_path):
    chat = Chat(tmp_path / "journal.db", target=20_000)
    large = read("a.py", filler(9_000), 41)
    chat.turn("Test.", run("npm test", f"{filler(20_000)}\n2 failing", 1), large)
    chat.turn("Go on.", run("make", filler(12_000)))
    text = text_of(chat.turn("And on."))
    assert '[folded output of terminal npm test, exit 1, ending "2 failing"; ' in text
    assert "[folded output of read_file a.py, lines 41-940; " in text
