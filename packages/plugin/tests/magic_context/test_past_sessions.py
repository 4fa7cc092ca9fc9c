import pytest

from magic_hermes.magic_context.callbacks import list_sessions, load_session
from magic_hermes_governor.conversation.context import ConversationContext
from magic_hermes_governor.fitting.governor import Governor
from magic_hermes_governor.journal.database import Journal
from magic_hermes_governor.journal.state import Slot
from magic_hermes_governor.message import from_chat
from magic_hermes_governor.transcript.transcript import Parent, Transcript
from magic_hermes_governor.viewer import resolve_viewer


@pytest.fixture
def asking(tmp_path):
    """Ann's present conversation."""
    viewer, journal = resolve_viewer(tmp_path, tmp_path, explicit="team"), Journal.in_memory()
    transcript = Transcript(journal, "now", scope=viewer.scope.key, owner="ann")
    yield ConversationContext(transcript, Governor(transcript, ""), viewer, print, print)
    journal.close()


def exchange(*texts):
    roles = ("user", "assistant") * len(texts)
    return [from_chat({"role": r, "content": t}) for r, t in zip(roles, texts, strict=False)]


def held(asking, session, *texts, owner="ann", scope=None, parent=None, state=()):
    scope = scope or asking.viewer.scope.key
    transcript = Transcript(asking.transcript.journal, session, scope=scope, owner=owner)
    if parent:
        assert transcript.inherit(Parent(parent), exchange(*texts))
    transcript.open_turn(exchange(*texts))
    for name, value in state:
        transcript.set_state(Slot(name, None), value)
    transcript.flush()
    return transcript


def words(asking, session):
    messages = (entry.message() for entry in load_session(asking, session))
    return ["".join(part["text"] for part in message["content"]) for message in messages]


def test_only_what_this_user_typed_in_this_scope_is_offered(asking):
    held(asking, "mine", "Mine.")
    held(asking, "bobs", "Bob's.", owner="bob")
    held(asking, "elsewhere", "Elsewhere.", scope="named:other")
    held(asking, "cron_7_20260101", "A job.")
    held(asking, "errand", "A task.", state=[("delegated by", "mine")])
    assert [session.id for session in list_sessions(asking)] == ["mine"]
    assert words(asking, "mine") == ["Mine."]
    assert words(asking, "bobs") == words(asking, "elsewhere") == []


def test_messages_from_another_scope_or_a_parent_keep_only_their_places(asking):
    held(asking, "moved", "Private.", scope="named:other")
    parent = held(asking, "moved", "Private.", "Noted.", "Shared.")
    held(asking, "branch", "Private.", "Noted.", "Shared.", "Yes.", "New.", parent=parent)
    assert words(asking, "moved") == ["", "Noted.", "Shared."]
    assert words(asking, "branch") == ["", "", "", "Yes.", "New."]


def test_a_rewound_conversation_goes_by_the_name_that_upstream_knows(asking):
    link = {"id": "mine-a1b2c3", "conversation": "mine"}
    held(asking, "mine", "Mine.", state=[("upstream session", link)])
    assert [session.id for session in list_sessions(asking)] == ["mine-a1b2c3"]
    assert words(asking, "mine-a1b2c3") == ["Mine."]
