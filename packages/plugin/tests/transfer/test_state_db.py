"""Against databases written by Hermes' own storage class."""

import json

import pytest

from magic_hermes.cli.transfer import offer_import
from magic_hermes.install.progress import Progress
from magic_hermes_governor.hermes_db.deletions import sync_deletions
from testbed.chat import Chat
from testbed.holdings import held, saved, talk, texts

from ..support import run, run_json
from .support import found


def summary():
    """Return a new one each time, as Hermes writes into the messages that it stores."""
    return {"role": "user", "content": "[CONTEXT COMPACTION — REFERENCE ONLY] Things were said."}


@pytest.fixture
def db(home, monkeypatch):
    hermes_home = home / "hermes"  # under pytest, newer releases refuse to open ~/.hermes
    monkeypatch.setenv("HERMES_HOME", str(hermes_home))
    from hermes_state import SessionDB  # only now: it looks for the home as it is imported

    db = SessionDB(hermes_home / "state.db")
    yield db
    db.close()


def store(db, session, messages, source="cli", **about):
    if not db.get_session(session):
        db.create_session(session, source, **about)
    for message in messages:
        db.append_message(session, **message)


def numbered(first, last):
    return talk(*(f"message {n}" for n in range(first, last + 1)))


def said(messages):
    return [message["content"] for message in messages]


def test_import_reads_without_writing_and_only_once(db, project):
    call = {"id": "c1", "type": "function", "function": {"name": "read_file", "arguments": "{}"}}
    messages = [
        {"role": "user", "content": [{"type": "text", "text": "look"}]},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "content": "the walrus line", "tool_call_id": "c1"},
    ]
    store(db, "s", messages, cwd=str(project))
    store(db, "empty", [])
    db.close()
    before = db.db_path.read_bytes()
    done = run("import")
    assert done.out == "Imported 3 messages in 1 conversation.\n"
    assert done.err.endswith("Importing: 2 of 2 conversations\n")
    assert run_json("import")["messages"] == 0
    assert db.db_path.read_bytes() == before
    sources = [each.message.source for each in held()["s"].said]
    assert [{k: v for k, v in raw.items() if k != "timestamp"} for raw in sources] == messages
    assert found("walrus") == [("s", 3)]


@pytest.mark.parametrize("resumed", [False, True], ids=["live", "resumed"])
@pytest.mark.parametrize(
    "survivors",
    [
        lambda working: [*working[:2], summary(), *working[-4:]],
        lambda working: [summary(), *working[-2:]],
        lambda working: working[-4:],
    ],
    ids=["head and tail", "tail", "shed by the plugin"],
)
def test_compacted_rows_come_in_once_and_undone_ones_never(db, survivors, resumed):
    everything, working = [], []
    for start in (1, 11, 21):
        fresh = [*numbered(start, start + 5), *talk("ok", "fine", "ok", "fine")]
        store(db, "s", fresh)
        everything += fresh
        working = survivors(db.get_messages_as_conversation("s") if resumed else working + fresh)
        db.archive_and_compact("s", working)
    store(db, "s", talk("regretted", "indeed"))
    db.rewind_to_message("s", db.get_messages("s")[-2]["id"])
    store(db, "s", talk("ok", "fine"))
    run_json("import")
    assert texts() == {"s": [*said(everything), "ok", "fine"]}


def test_undoing_a_copy_undoes_its_original(db):
    store(db, "s", numbered(1, 8))
    db.archive_and_compact("s", [summary(), *numbered(5, 8)])
    db.rewind_to_message("s", db.get_messages("s")[-2]["id"])
    store(db, "s", talk("instead"))
    run_json("import")
    assert texts() == {"s": [*said(numbered(1, 6)), "instead"]}


def test_an_original_that_is_marked_as_undone_stays_if_its_copy_does(db):
    """Newer releases mark the originals of what a compaction keeps like this."""
    store(db, "s", numbered(1, 8))
    first, *rest = db.get_messages_as_conversation("s")[4:]
    db.rewind_to_message("s", db.get_messages("s")[4]["id"])
    merged = first | {"content": f"{summary()['content']} {first['content']}"}
    db.archive_and_compact("s", [merged, *rest])
    run_json("import")
    assert texts() == {"s": said(numbered(1, 8))}


def test_a_rotated_session_is_one_conversation_and_a_branch_shares_its_start(db, project):
    store(db, "a", numbered(1, 6), cwd=str(project))
    db.end_session("a", "compression")
    store(db, "b", [summary(), *numbered(5, 8)], parent_session_id="a")
    store(db, "p", talk("walrus", "yes"), cwd=str(project))
    fork = {"parent_session_id": "p", "model_config": {"_branched_from": "p"}}
    store(db, "f", talk("walrus", "yes", "tusks"), **fork)
    run_json("import")
    assert texts()["a"] == said(numbered(1, 8))
    assert found("8", "--session", "b") == [("a", 8)]
    assert (len(found("walrus")), found("tusks")) == (1, [("f", 3)])


def test_each_conversation_gets_its_scope_and_owner(db, project):
    (project / ".git").mkdir()
    (project / "src").mkdir()
    store(db, "shell", talk("a"), cwd=str(project / "src"))
    store(db, "nowhere", talk("b"))
    store(db, "ann", talk("c"), "telegram", user_id="7", chat_type="dm")
    store(db, "unknown", talk("walrus"), "telegram", user_id="7")
    store(db, "task", talk("d"), "subagent", parent_session_id="ann")
    store(db, "group", talk("e"), "telegram", session_key="agent:main:telegram:group:1")
    run_json("import")
    assert {name: (each.said[0].scope, each.owner) for name, each in held().items()} == {
        "shell": (f"project:{project}", ""),
        "nowhere": ("profile", ""),
        "ann": ("user:telegram:7", "telegram:7"),
        "task": ("user:telegram:7", "telegram:7"),
        "group": ("chat:telegram:1", "chat:telegram:1"),
        "unknown": ("chat:telegram:unknown", "chat:telegram:unknown"),
    }
    assert run_json("search", "walrus", "--user", "telegram:7")


def test_what_hermes_added_or_undid_since_is_followed(db):
    store(db, "s", numbered(1, 4))
    store(db, "other", numbered(1, 2))
    run_json("import", "--session", "s")
    db.rewind_to_message("s", db.get_messages("s")[2]["id"])
    store(db, "s", talk("instead"))
    run_json("import", "--session", "s")
    assert texts() == {"s": ["message 1", "message 2", "instead"]}


def test_a_conversation_in_use_keeps_its_ordinals_and_gains_its_past(db, project):
    store(db, "chat", talk("walrus", "tusks", "recent", "Noted."), cwd=str(project))
    db.archive_and_compact("chat", [summary(), *talk("recent", "Noted.")])
    chat = Chat()
    chat.messages = db.get_messages_as_conversation("chat")
    chat.say("today")
    store(db, "chat", talk("today", "Noted.", "under way"))
    before = texts()["chat"]
    assert [run_json("import")["messages"] for _ in range(2)] == [2, 0]
    assert texts() == {"chat": before, "chat~earlier": ["walrus", "tusks"]}
    assert "walrus" in chat.tool("ctx_search", query="walrus")
    db.delete_session("chat")
    assert found("walrus") == []


def test_hermes_export_is_read_and_not_doubled(db):
    store(db, "s", numbered(1, 6))
    db.archive_and_compact("s", [summary(), *numbered(5, 6)])
    run_json("import")
    store(db, "new", talk("hello"))
    name = saved("\n".join(map(json.dumps, db.export_all())))
    assert run_json("import", name)["sessions"] == ["new"]
    assert texts() == {"s": said(numbered(1, 6)), "new": ["hello"]}


def test_no_database_or_a_damaged_one_is_named(home):
    assert "state.db: there is no such file" in run("import").err
    assert "cannot be read as Hermes' database" in run("import", saved(b"SQLite format 3\0")).err


@pytest.fixture
def three(db, project):
    """One that Hermes stores, one from a file, and one that Hermes never stored."""
    store(db, "stored", talk("walrus one"), cwd=str(project))
    run_json("import")
    run_json("import", saved(talk("walrus two")), "--session", "file")
    chat = Chat()
    chat.say("walrus three")
    chat.say("and then")
    return chat


def recalled(chat):
    sync_deletions(chat.home, chat.transcript, chat.session)
    hits = chat.tool("ctx_search", query="walrus")
    return {word for word in ("one", "two", "three") if f"walrus {word}" in hits}


def test_what_hermes_deleted_is_gone_from_every_search(db, three, home):
    assert recalled(three) == {"one", "two", "three"}
    ref = held()["stored"].said[0].ref
    db.delete_session("stored")
    db.close()
    files = sorted(home.rglob("*"))
    assert sorted(found("walrus")) == [("chat", 1), ("file", 1)]
    assert "was removed" in run("expand", ref).err
    assert "stored" not in run("sessions").out
    assert sorted(home.rglob("*")) == files
    assert recalled(three) == {"two", "three"}
    assert run_json("prune")["sessions"] == ["stored"]


def test_a_deleted_conversation_can_be_brought_back_from_a_file(db, three):
    run_json("export", "kept.jsonl", "--session", "stored")
    db.delete_session("stored")
    recalled(three)
    run_json("import", "kept.jsonl")
    assert recalled(three) == {"one", "two", "three"}


def test_losing_hermes_database_deletes_nothing(db, three):
    db.close()
    db.db_path.unlink()
    assert recalled(three) == {"one", "two", "three"}
    fresh = type(db)(db.db_path)
    assert len(found("walrus")) == len(recalled(three)) == 3
    store(fresh, "new", numbered(1, 9))
    fresh.close()
    assert len(found("walrus")) == len(recalled(three)) == 3


@pytest.mark.parametrize(
    ("wanted", "said"), [(None, "has 1 earlier session;"), (True, "Imported 2")]
)
def test_install_offers_the_history_that_hermes_has(db, capsys, wanted, said):
    store(db, "s", talk("walrus", "yes"))
    offer_import(db.db_path.parent, Progress(as_json=False), wanted)
    assert said in capsys.readouterr().out
    assert list(texts()) == (["s"] if wanted else [])
