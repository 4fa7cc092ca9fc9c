"""The text of the files in work stays in view, and is never a text that they no longer have."""

import pytest

from ..support import Chat, assert_valid, filler, shown, text_of
from .work import call, fold, patch, read, run

LINES = [f"    total_{n} = compute(part={n})" for n in range(60)]
SOURCE = "\n".join(LINES)


@pytest.fixture
def chat(tmp_path):
    return Chat(tmp_path / "journal.db", window=200_000, target=60_000)


def kept(chat, *steps):
    chat.turn("Edit it.", *steps)
    fold(chat)
    request = fold(chat)
    assert_valid(request)
    return "\n".join(m.text for m in shown(request) if m.role == "tool" and "@@" in m.text)


def test_a_file_is_shown_once_with_its_edits_applied(chat):
    edits = [patch("/repo/a.py", "part=7)", "part=seven)"), patch("a.py", "seven", "SEVEN")]
    text = kept(chat, read("a.py", SOURCE), read("./a.py", SOURCE), *edits)
    assert text.endswith(SOURCE.replace("part=7)", "part=SEVEN)"))
    assert text.count("total_3 =") == 1


def test_a_failed_edit_changes_nothing(chat):
    failed = call("patch", {"error": "not unique"}, path="a.py", old_string="total", new_string="X")
    assert kept(chat, read("a.py", SOURCE), patch("b.py", "x", "y"), failed).count(SOURCE) == 1


def test_a_later_read_of_a_part_replaces_that_part_only(chat):
    part = "\n".join(LINES[:10]).replace("part=5", "changed_elsewhere")
    text = kept(
        chat, read("a.py", SOURCE), patch("a.py", "=40)", "=0)"), read("a.py", part, limit=10)
    )
    assert "changed_elsewhere" in text
    assert "part=5)" not in text
    assert text.count("total_2 =") == text.count("total_59 =") == 1


def test_an_edit_that_matched_loosely_takes_the_old_line_away(chat):
    text = kept(chat, read("a.py", SOURCE), patch("a.py", "total_9  =  compute(part=9)", "fixed()"))
    assert "fixed()" in text
    assert "total_9 " not in text


def test_a_patch_of_several_files_is_followed(chat):
    hunks = f"*** Update File: a.py\n@@ x @@\n {LINES[1]}\n-{LINES[2]}\n+    added()\n"
    body = f"*** Begin Patch\n{hunks}*** Delete File: b.py\n*** End Patch"
    reads = [read("a.py", SOURCE), read("b.py", "doomed = True")]
    text = kept(chat, *reads, call("patch", {"success": True}, mode="patch", patch=body))
    assert f"{LINES[1]}\n    added()\n{LINES[3]}" in text
    assert "doomed" not in text


def test_a_command_that_may_have_changed_it_is_mentioned(chat):
    steps = [read("src/a.py", SOURCE), patch("src/a.py", "=1)", "=2)")]
    assert "may have changed" not in kept(chat, *steps, run("grep -n total src/a.py 2>/dev/null"))
    assert "may have changed" in kept(chat, run("sed -i s/total/sum/ src/a.py"))


def test_the_file_being_edited_outranks_those_only_read(tmp_path):
    chat = Chat(tmp_path / "journal.db")
    edits = [patch("a.py", f"part={n})", f"piece={n})") for n in range(5)]
    others = [read(f"other_{n}.py", filler(2_000, f"o{n}")) for n in range(6)]
    assert "total_30 = compute(part=30)" in kept(chat, read("a.py", SOURCE), *edits, *others)


def test_without_edits_only_names_are_kept(tmp_path):
    chat = Chat(tmp_path / "journal.db")
    small = [run(f"echo {n}") for n in range(30)]
    chat.turn("Look.", read("a.py", f"def loadInvoice(): pass\n{SOURCE}"), *small)
    text = text_of(fold(chat))
    assert "loadInvoice" in text
    assert "compute(part" not in text


def test_a_stub_says_what_was_run_and_how_it_ended(tmp_path):
    chat = Chat(tmp_path / "journal.db", target=20_000)
    chat.turn("Test.", run("npm test", f"{filler(20_000)}\n2 failing", 1), read("a.py", SOURCE, 41))
    chat.turn("Go on.", run("make", filler(12_000)))
    text = text_of(chat.turn("And on."))
    assert '[folded output of terminal npm test, exit 1, ending "2 failing"; ' in text
    assert "[folded output of read_file a.py, lines 41-100; " in text
