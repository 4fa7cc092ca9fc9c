"""One conversation, its memories and its notes, as the backend changes under them."""

import json
import re
import shutil
import sqlite3
from contextlib import closing

import pytest

from magic_hermes_bridge import manifest
from testbed.hermes import Hermes

from ..support import ask_tool, compartments, journalled, wait_until, work
from .dreaming import memories, remember

pytestmark = pytest.mark.upstream

FACTS = ["Deploys happen on Tuesdays.", "The cache is called larder.\nIt has two tiers: 冷 and 热."]
NOTE = "Ask about the (old) invoice *.pdf"


def switch(hermes, backend, **settings):
    hermes.home.configure({"magic_hermes": {"backend": backend, **settings}})
    hermes.restart()


def notes(home):
    return home.query(home.store, "SELECT content, status FROM notes ORDER BY id")


@pytest.fixture
def hermes(magic):
    """On the embedded backend, with two memories and a note."""
    magic.configure({"magic_hermes": {"backend": "embedded"}})
    with Hermes(magic) as hermes:
        remember(hermes, *FACTS)
        ask_tool(hermes, "ctx_note", content=NOTE)
        yield hermes


def test_memories_and_notes_come_over_once_and_later_changes_follow(magic, hermes):
    switch(hermes, "magic-context")
    turn = hermes.say("Where were we?")
    assert "brought over to Magic Context: 3" in turn.shown
    assert FACTS[0] in turn.requests[0].messages[0].text
    assert (memories(magic), notes(magic)) == (FACTS, [(NOTE, "active")])

    # What the user takes away in Magic Context is not brought a second time.
    ask_tool(hermes, "ctx_note", action="dismiss", note_id=1)
    hermes.restart()
    assert "brought over" not in hermes.say("And now?").shown
    assert magic.query(magic.store, "SELECT seen_count FROM memories") == [(1,), (1,)]

    switch(hermes, "embedded")
    assert FACTS[0] in ask_tool(hermes, "ctx_memory", action="list")
    ask_tool(hermes, "ctx_memory", action="update", ids=[1], content="Deploys happen on Mondays.")
    ask_tool(hermes, "ctx_memory", action="archive", ids=[2])
    remember(hermes, "Tests run nightly.")
    switch(hermes, "magic-context")
    hermes.say("Back again.")
    assert memories(magic) == ["Deploys happen on Mondays.", "Tests run nightly."]
    assert notes(magic) == [(NOTE, "dismissed")]


def test_a_memory_archived_in_magic_context_stays_away_until_it_is_said_again(magic, hermes):
    switch(hermes, "magic-context")
    ask_tool(hermes, "ctx_memory", action="archive", ids=[1])
    assert "brought over" not in hermes.say("Thanks.").shown
    switch(hermes, "embedded")
    listed = ask_tool(hermes, "ctx_memory", action="list")
    assert FACTS[0] not in listed
    assert "larder" in listed

    remember(hermes, FACTS[0])
    switch(hermes, "magic-context")
    hermes.say("Hello.")
    switch(hermes, "embedded")
    assert FACTS[0] in ask_tool(hermes, "ctx_memory", action="list")


def test_a_move_that_was_refused_or_cut_short_resumes_without_doubles(magic, hermes):
    magic.configure_upstream({"memory": {"enabled": False}})
    switch(hermes, "magic-context")
    assert "a memory stays in the journal" in hermes.say("Hello.").shown
    assert (memories(magic), notes(magic)) == ([], [(NOTE, "active")])

    magic.configure_upstream({})
    hermes.restart()
    hermes.say("Hello again.")
    assert memories(magic) == FACTS

    # As if Hermes had died after each write, before its receipt.
    hermes.stop(kill=True)
    with closing(sqlite3.connect(magic.journal)) as journal, journal:
        lost = journal.execute("DELETE FROM state WHERE conversation LIKE 'carried over %'")
        assert lost.rowcount == 3
    hermes.restart()
    hermes.say("Once more.")
    assert (memories(magic), notes(magic)) == (FACTS, [(NOTE, "active")])


def test_a_conversation_larger_than_the_window_survives_both_switches(magic, hermes):
    labels = ["Amber", "Beryl", "Coral", "Dune"]
    for number, label in enumerate(labels):
        backend = "magic-context" if number % 2 else "embedded"
        if number:
            switch(hermes, backend, auto_reduce=False)  # or nothing is left to summarise
        hermes.say(f"The {label} password hint is {label.lower()}fish.")
        turns = work(hermes, 7, lines=1500, label=label)
        assert ("§" in turns[-1].requests[0].prompt) == (backend == "magic-context")
        for earlier in labels[: number + 1]:
            found = ask_tool(hermes, "ctx_search", query=f"{earlier} password hint")
            assert f"{earlier.lower()}fish" in found
    assert magic.provider.rejected == []
    assert compartments(magic) > 0
    prompts = [text for role, text in journalled(magic, hermes.session) if role == "user"]
    said = [text for text in prompts if "read the next" in text]
    assert len(said) == len(set(said)) == 28


def install_copy(source, prefix, version, lane=None):
    root = prefix / "node_modules" / manifest().package
    shutil.copytree(source / "dist", root / "dist")
    package = json.loads((source / "package.json").read_text())
    (root / "package.json").write_text(json.dumps({**package, "version": version}))
    folders = (each / "node_modules" for each in (source, *source.parents))
    (root / "node_modules").symlink_to(next(f for f in folders if (f / "ai-tokenizer").exists()))
    for script in (root / "dist").glob("*.js") if lane else ():
        fence = r"(?<=LATEST_SUPPORTED_VERSION = )\d+"
        script.write_text(re.sub(fence, str(lane), script.read_text()))


def test_a_conversation_moves_to_the_copy_of_a_pi_that_migrated_the_store(magic, ambient_upstream):
    del magic.environment["MAGIC_CONTEXT_PACKAGE_ROOT"]
    ours = magic.root / ".local/share/magic-hermes"
    install_copy(ambient_upstream, ours / "npm", manifest().tested_version)
    with Hermes(magic) as hermes:
        remember(hermes, FACTS[0])
        install_copy(ambient_upstream, magic.root / ".pi/agent/npm", "9.0.0", lane=999)
        with closing(sqlite3.connect(magic.store, isolation_level=None, timeout=30)) as store:
            store.execute("INSERT INTO schema_migrations VALUES (999, 'a later series', 0)")

        locked_out = hermes.say("Still there?")
        assert "using the embedded backend" in locked_out.shown
        assert FACTS[0] in str(locked_out.requests[0].body)
        remember(hermes, "Tests run nightly.")
        assert memories(magic) == [FACTS[0]]

        wait_until(lambda: list(ours.glob("certified/*.json")))
        moved = hermes.say("And now?")
        assert "has moved to the magic-context backend" in moved.shown
        assert re.search(r"§\d+§ And now", moved.requests[0].prompt)
        assert memories(magic) == [FACTS[0], "Tests run nightly."]
    assert magic.provider.rejected == []
