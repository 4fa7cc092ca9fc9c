import threading
from pathlib import Path

import pytest

from magic_hermes_governor.conversation import pool as pools
from magic_hermes_governor.conversation.context import Options
from magic_hermes_governor.conversation.embedded import EmbeddedFactory
from magic_hermes_governor.repair.live import LiveJournal
from magic_hermes_governor.viewer import resolve_viewer

from ..support import assistant, read, step, user

DERIVED = "api-0123456789abcdef"


@pytest.fixture
def pool(tmp_path):
    journal = LiveJournal(tmp_path / "journal.db", pytest.fail)
    return pools.ConversationPool(journal, EmbeddedFactory(), Options())


def scope(reader=""):
    return resolve_viewer(Path.home() / ".hermes", Path.home(), reader=reader)


def turn(pool, session, history, prompt, reply="Hello!", reader="", calls=0):
    """The client's history gets no calls, as with the API server."""
    history.append(user(prompt))
    name = pool.chat(session, read(history), reader)
    conversation = pool.get(name, lambda: scope(reader))
    conversation.open_turn(read(history), scope(reader))
    work = [message for _ in range(calls) for message in step("output")]
    conversation.close_turn(read([*history, *work, assistant(reply)]))
    history.append(assistant(reply))
    return name


def recorded(pool, name):
    transcript = pool.snapshot(name)
    return [transcript.read(entry).text for entry in transcript.entries]


def test_the_least_recently_used_is_put_away_and_comes_back_whole(pool, monkeypatch):
    monkeypatch.setattr(pools, "MAX_OPEN_CONVERSATIONS", 2)
    turn(pool, "a", [], "One.")
    first, second = pool.get("a", scope), pool.get("b", scope)
    pool.get("c", scope)
    assert pool.get("b", scope) is second
    assert pool.get("a", scope) is not first
    assert recorded(pool, "a") == ["One.", "Hello!"]
    assert pool.snapshot("unknown") is None


def test_a_conversation_in_use_is_not_put_away(pool, monkeypatch):
    monkeypatch.setattr(pools, "MAX_OPEN_CONVERSATIONS", 1)
    busy = pool.get("a", scope)

    def parents():  # read while the turn holds the conversation
        other = threading.Thread(target=pool.get, args=("b", scope))
        other.start()
        other.join()
        yield from ()

    busy.open_turn(
        read([user("One."), assistant("Two."), user("Three.")]), scope(), parents=parents()
    )
    assert pool.get("a", scope) is busy


def test_a_rotated_id_names_the_same_conversation(pool):
    turn(pool, "old", [], "One.")
    conversation = pool.get("old", scope)
    pool.rename(conversation, "new")
    assert pool.get("new", scope) is conversation
    assert pool.snapshot("old").id == "old"


def test_chats_that_open_alike_stay_apart(pool):
    chats = {"cats": [], "dogs": [], "fish": []}
    names = {}
    for prompt in ("hey", "About {}.", "thanks", "More on {}."):
        for topic, history in chats.items():
            names[topic] = turn(pool, DERIVED, history, prompt.format(topic))
    for topic, history in chats.items():
        assert recorded(pool, names[topic]) == [message["content"] for message in history]
    assert pool.journal.current.query("SELECT count(*) FROM messages") == [(24,)]


def test_a_client_that_regenerates_rewinds_its_own_chat(pool):
    history = []
    turn(pool, DERIVED, history, "hey", calls=40)
    name = turn(pool, DERIVED, history, "A joke?", "A poor one.")
    assert turn(pool, DERIVED, history[:2], "A joke?", "A good one.") == name
    assert recorded(pool, name)[80:] == ["output", "Hello!", "A joke?", "A good one."]


def test_a_chat_is_never_continued_by_another_reader(pool):
    history = []
    name = turn(pool, DERIVED, history, "hey", reader="api_server:ann")
    assert turn(pool, DERIVED, history, "And?", reader="api_server:bob") != name
