"""What `import` and `export` add in the shell. The governor's tests cover the formats."""

import sqlite3
from contextlib import closing
from pathlib import Path

from testbed.chat import KEY
from testbed.holdings import held, journal_path, saved, talk, texts

from ..support import run, run_json
from .support import found


def test_import_reports_what_it_added_and_adds_it_once():
    name = saved(talk("Where is the walrus?", "In bay four."))
    done = run("import", name, "--session", "s")
    assert done == (0, "Imported 2 messages in 1 conversation.\n", "Importing: 2 of 2 messages\n")
    again = run_json("import", name, "--session", "s")
    assert again == {"sessions": [], "messages": 0, "memories": 0, "unchanged": 1}
    assert found("walrus", "--session", "s") == found("walrus") == [("s", 1)]


def test_a_bad_file_is_named_in_one_line_and_nothing_is_written():
    assert run("import", "gone.json").err == "error: gone.json: No such file or directory\n"
    assert run("import", saved("")) == (1, "", "error: chat.json: it holds no messages\n")
    assert not journal_path().parent.exists()


def test_an_agents_file_that_cannot_be_read_fails_the_import_of_that_file_only(home):
    folder = home / ".local/share/opencode"
    folder.mkdir(parents=True)
    (folder / "opencode-dev.db").write_text("No database.")
    ran = run("import", "--from", "opencode")
    assert (ran.code, ran.out, journal_path().exists()) == (1, "", False)
    with closing(sqlite3.connect(folder / "opencode.db")) as db:
        db.executescript(
            "CREATE TABLE session_v2 AS"
            " SELECT 's' id, NULL parent_id, 1 time_created, 1 time_updated;"
            "CREATE TABLE session_message AS SELECT 'm' id, 's' session_id, 'user' type, 1 seq,"
            """ 1e12 time_created, '{"text": "Hello."}' data"""
        )
    ran = run("import", "--from", "opencode")
    assert (ran.code, "opencode-dev.db is left out" in ran.err) == (1, True)
    assert texts() == {"opencode-s": ["Hello."]}


def test_the_redact_setting_masks_what_is_imported(home):
    (home / ".hermes").mkdir()
    (home / ".hermes" / "config.yaml").write_text("magic_hermes: {redact: true}")
    run_json("import", saved(talk(f"use {KEY}")), "--session", "s")
    assert texts() == {"s": ["use [redacted]"]}


def test_an_export_is_private_and_its_refs_work_elsewhere(home):
    run_json("import", saved(talk("the walrus line")), "--session", "s")
    ref = held()["s"].said[0].ref
    run_json("export", "out.jsonl")
    assert Path("out.jsonl").stat().st_mode & 0o777 == 0o600
    (home / ".hermes").rename(home / "elsewhere")
    run_json("import", "out.jsonl")
    assert run_json("expand", ref)["text"] == "the walrus line"


def test_export_does_not_overwrite_the_journal():
    run_json("import", saved(talk("a")), "--session", "s")
    assert "will not be overwritten" in run("export", str(journal_path())).err
    assert texts() == {"s": ["a"]}
