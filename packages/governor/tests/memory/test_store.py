"""Whose memories a conversation has, and when it is shown a change."""

from datetime import date
from pathlib import Path

import pytest

from magic_hermes_governor.errors import NotFound, ToolError
from magic_hermes_governor.journal import Edit, Journal
from magic_hermes_governor.memory import (
    PERSONAL,
    HostMemory,
    MemoryHost,
    history,
    journal_store,
    recent_changes,
    undo,
)
from magic_hermes_governor.viewer import resolve_viewer, viewer_of_scope
from testbed.chat import Chat

from ..fixtures import format_1_journal

PEANUTS = "I am allergic to peanuts."


@pytest.fixture(autouse=True)
def at_home(home, monkeypatch):
    monkeypatch.chdir(home)


def store_of(journal, **options):
    viewer = resolve_viewer(Path.home() / ".hermes", Path.cwd(), **options)
    return journal_store(journal, viewer, Edit("user"))


def texts(store):
    return sorted(memory.content for memory in store.active())


def test_a_personal_memory_follows_its_person_and_stays_out_of_shared_chats(tmp_path, monkeypatch):
    chat = Chat()
    chat.remember(PEANUTS, PERSONAL)
    monkeypatch.chdir(tmp_path)
    assert f"#1 PERSONAL {PEANUTS} ({date.today()})" in Chat("project").say("Hello.").system

    owners = ("telegram:1",)
    assert texts(store_of(chat.journal, reader="telegram:1", owners=owners)) == [PEANUTS]
    assert texts(store_of(chat.journal, reader="telegram:2", owners=owners)) == []
    shared = store_of(chat.journal, reader="chat:telegram:-5", owners=owners)
    assert texts(shared) == recent_changes(shared) == []
    with pytest.raises(ToolError, match="direct chat only"):
        shared.write("I like tea.", PERSONAL)
    with pytest.raises(NotFound):
        undo(shared, 1)


def test_a_shared_chat_reads_the_teams_memories_and_cannot_change_them():
    journal = Journal.in_memory()
    store_of(journal, explicit="team").write("Deploy on Fridays.", "CONSTRAINTS")
    shared = store_of(journal, reader="chat:telegram:-5", explicit="team")
    own = shared.write("Lunch is at noon.", "CONSTRAINTS")
    with pytest.raises(ToolError, match="only reads"):
        shared.retire([own.id, 1])
    assert texts(shared) == ["Deploy on Fridays.", "Lunch is at noon."]


def test_a_memory_moves_to_the_person_with_its_category():
    store = store_of(Journal.in_memory())
    moved = store.update(store.write(PEANUTS, "CONSTRAINTS").id, PEANUTS, PERSONAL)
    assert store.active() == [moved] and moved.holder == "personal:owner"


@pytest.mark.parametrize(
    ("first", "second", "is_similar"),
    [
        ("Staging is on port 5433", "Staging is on port 6543", True),
        ("Тестовый стенд работает на порту 5433", "Тестовый стенд теперь на порту 6543", True),
        ("部署服务器是白桦", "部署服务器是雪松", True),
        ("Staging is on port 5433", "Deploys are on Fridays", False),
    ],
)
def test_a_write_names_the_similar_memory(first, second, is_similar):
    chat = Chat()
    chat.remember(first)
    answer = chat.remember(second)
    assert (f"#1 CONSTRAINTS {first}" in answer and "ids=[1]" in answer) == is_similar


def test_a_version_has_its_author_and_source():
    chat = Chat()
    chat.say("The host is birch.")
    chat.remember("The host is birch.")
    store = store_of(chat.journal)
    store.update(1, "The host is cedar.")
    store.retire([1])
    found = [(c.name, c.action, *c.after[6:9]) for c in history(store, 1)]
    assert found == [
        ("1.1", "saved", "assistant", "chat", chat.ref(1)),
        ("1.2", "changed", "user", "", ""),
        ("1.3", "forgotten", "user", "", ""),
    ]


def test_memories_of_the_first_format_have_a_history_too(home):
    journal = Journal.open(format_1_journal(home))
    [(memory_id, holder, content)] = journal.query(
        "SELECT id, holder, content FROM facts WHERE kind = 'memory' AND active LIMIT 1"
    )
    store = journal_store(journal, viewer_of_scope(home, holder), Edit("user"))
    store.update(memory_id, "Something else.")
    assert [change.after.author for change in history(store, memory_id)] == ["", "user"]
    assert [memory.content for memory in undo(store, memory_id)] == [content]


def test_what_hermes_keeps_is_neither_saved_nor_sent_again():
    Chat("earlier").remember(PEANUTS, PERSONAL)
    theirs = [HostMemory("USER.md", "User is allergic to peanuts")]
    host = MemoryHost()
    host.entries = lambda: theirs
    chat = Chat(memory_host=host)
    assert "peanuts" not in chat.say("Hello.").system
    with pytest.raises(ToolError, match=r"USER\.md says that already"):
        chat.remember("Allergic to peanuts")
    assert chat.remember("The user is not allergic to peanuts").startswith("Saved")


def test_a_memory_saved_between_two_runs_is_there_after_a_resume():
    chat = Chat()
    before = chat.say("Hello.")
    chat.remember("Use tabs.")
    chat.restart()
    assert chat.say("Go on.").extends(before)

    Chat("other").remember("Deploy on Fridays.")
    assert chat.say("Go on.").extends(before)
    chat.restart()
    assert "Fridays" in chat.say("Go on.").system
    assert chat.fold_causes == ["resume"]


def test_a_correction_made_elsewhere_does_not_wait_for_a_fold():
    Chat("earlier").remember("The host is birch.")
    here, elsewhere = Chat("here"), Chat("elsewhere")
    before = here.say("Hello.")
    elsewhere.say("Hello.")
    here.tool("ctx_memory", action="update", ids=[1], content="The host is cedar.")
    assert here.say("Go on.").extends(before)
    shown = elsewhere.say("Go on.").system
    assert "cedar" in shown and "birch" not in shown
