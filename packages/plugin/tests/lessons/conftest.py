import pytest

from magic_hermes.hermes import standalone
from magic_hermes_governor.model import ChatModel
from testbed.chat import Chat
from testbed.teacher import SAID, memory

from .support import Teacher


@pytest.fixture(autouse=True)
def teacher(tmp_path, monkeypatch):
    monkeypatch.setenv("MAGIC_HERMES_BACKEND", "embedded")
    monkeypatch.chdir(tmp_path)
    teacher = Teacher()
    monkeypatch.setattr(standalone, "load_hermes", lambda *_: (teacher, ChatModel("scripted")))
    return teacher


@pytest.fixture
def proposed(teacher):
    """A conversation from which proposal 1 was drawn."""
    chat = Chat()
    chat.say("Good morning.")
    chat.say(SAID)
    assert len(teacher.learn(memory())["proposed"]) == 1
    return chat
