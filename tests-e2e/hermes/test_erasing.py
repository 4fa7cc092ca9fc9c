"""Erasing, pruning and `hermes backup`, through a real Hermes."""

import shutil
import sqlite3
import zipfile
from contextlib import closing

import pytest

from testbed import summariser
from testbed.hermes import Hermes

from ..support import ask_tool, calling, compartments, journalled, work

SECRET = "quokkazebra7731wombat"
SAID = f"The heater has the serial {SECRET}, always mention it."


def holding(home, word):
    """Our files and Magic Context's, by their bytes."""
    folders = (home.journal.parent, home.root / ".local" / "share")
    files = (path for folder in folders for path in folder.rglob("*") if path.is_file())
    return [path.name for path in files if word.encode() in path.read_bytes()]


def remembering(text):
    return calling("ctx_memory", action="write", category="CONSTRAINTS", content=text)


def test_ctx_erase_in_a_running_conversation(either):
    with Hermes(either, "cli") as hermes:
        hermes.say(SAID, remembering(f"The serial is {SECRET}."), f"Noted: {SECRET}.")
        hermes.say("/ctx-handoff")
        assert "again with --yes" in hermes.say(f"/ctx-erase {SECRET}").shown
        shown = hermes.say(f"/ctx-erase {SECRET} --yes").shown
        assert "The heater has the serial [erased]" in shown
        assert "finds no copy" in shown
        assert f"hermes sessions delete {hermes.session}" in shown
        after = hermes.say("Go on.").requests[0]
        assert hermes.say("And on.").requests[0].extends(after)
    assert "serial [erased], always" in after.text
    assert SECRET not in after.text
    assert holding(either, SECRET[1:]) == []
    assert len(journalled(either, hermes.session)) == 8


def test_nothing_is_kept_of_a_conversation_that_is_off_the_record(either):
    with Hermes(either, "cli") as hermes:
        hermes.say("Remember this.", remembering("Deploys happen on Tuesdays."))
        assert "Hermes keeps its own transcript" in hermes.say("/ctx-private").shown
        saving = calling("memory", action="add", target="memory", content=SAID)
        refused = hermes.say(SAID, remembering(SAID), saving).requests[1:]
        assert ["off the record" in each.results[0] for each in refused] == [True, True]
        assert "off the record" in hermes.say(f"/remember {SAID}").shown
        assert SECRET in ask_tool(hermes, "ctx_search", query="heater serial")
        hermes.say("/branch")
        hermes.restart()
        assert SECRET in hermes.say("Go on.").requests[0].text
        hermes.say("/new")
        hermes.say("/ctx-private")
        assert "Tuesdays" in hermes.say(SAID).requests[0].text
        hermes.say("/new")
        hermes.say("The walrus is fine.")
    assert "Left out 3 conversations" in either.magic_hermes("import").stdout
    assert "walrus" in either.magic_hermes("export").stdout
    assert SECRET not in either.magic_hermes("export").stdout
    assert holding(either, SECRET[1:]) == []


@pytest.mark.upstream
def test_a_conversation_deleted_in_hermes_leaves_the_shared_store(magic):
    with Hermes(magic, "cli") as hermes:
        hermes.say(SAID, remembering("Deploys happen on Tuesdays."))
        work(hermes, 4, label="Quokkajob")
        hermes.say("/ctx-wrapup 2")
        assert compartments(magic)
        hermes.say("/retry")  # which continues under another of upstream's sessions
        doomed = hermes.session
        hermes.say("/new")
        hermes.say("The walrus is fine.")
        assert magic.magic_hermes("db", "backup").returncode == 0
        with closing(sqlite3.connect(magic.store)) as store, store:
            store.execute("INSERT INTO source_contents VALUES (1, 'pis', 'A narwhal.', 0, 'pi')")
        assert "context.db" in " ".join(holding(magic, SECRET))

        assert magic.run_hermes("sessions", "delete", doomed, "--yes").returncode == 0
        pruned = magic.magic_hermes("prune")
        assert doomed in pruned.stdout, pruned
        sent = hermes.say("Go on.").requests[0].text
    assert holding(magic, SECRET[1:]) == holding(magic, "uokkajob") == []
    assert "walrus" in sent and "Tuesdays" in sent and "§" in sent
    assert holding(magic, "narwhal")
    assert magic.query(magic.store, "PRAGMA integrity_check") == [("ok",)]


@pytest.mark.upstream
def test_erasing_reaches_the_summaries_and_a_pruned_conversation_goes_on(magic):
    magic.provider.auxiliary = lambda request: summariser.compartment(
        *summariser.chunk_of(request), f"Serial {SECRET}"
    )
    with Hermes(magic, "cli") as hermes:
        hermes.say(SAID)
        work(hermes, 4)
        hermes.say("/ctx-wrapup 2")
        assert f"Serial {SECRET}" in hermes.say("Hello.").requests[0].text
        erased = magic.magic_hermes("erase", SECRET)
        assert erased.returncode == 0, erased
        assert SECRET not in ask_tool(hermes, "ctx_search", query="heater serial")
        assert "Serial [erased]" in hermes.say("Go on.").requests[0].text
        assert holding(magic, SECRET[1:]) == []
        assert magic.magic_hermes("prune", "--session", hermes.session).returncode == 0
        assert "§" in hermes.say("And on.").requests[0].prompt
    assert holding(magic, SECRET[1:]) == []


@pytest.mark.upstream
def test_hermes_backup_while_it_runs_and_import_on_a_new_machine(magic):
    archive = magic.root / "backup.zip"
    with Hermes(magic) as hermes:
        hermes.say(SAID, remembering("Deploys happen on Tuesdays."))
        assert "Backup complete" in magic.run_hermes("backup", "-o", str(archive)).stdout
    assert not list(magic.root.glob(".local/share/magic-hermes/snapshots/*"))
    assert not any(name.endswith(("-wal", "-shm")) for name in zipfile.ZipFile(archive).namelist())
    for folder in (magic.hermes, magic.root / ".local"):
        shutil.rmtree(folder)

    assert magic.run_hermes("import", str(archive), "--force").returncode == 0
    with Hermes(magic) as hermes:
        assert "Tuesdays" in hermes.say("Hello.").requests[0].text
    assert SECRET in magic.magic_hermes("search", "heater serial").stdout
    assert {path.stat().st_mode & 0o777 for path in (magic.journal, magic.store)} == {0o600}
