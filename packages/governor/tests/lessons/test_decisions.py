"""What a person's decision does, and what else ends a proposal."""

import pytest

from testbed.chat import Chat
from testbed.teacher import LESSON, SAID, memory


@pytest.fixture
def chat():
    return Chat()


@pytest.fixture
def proposal(teacher, chat):
    chat.say("Good morning.")
    chat.say(SAID)
    [proposed] = teacher.learn(memory()).proposed
    return proposed


def test_an_edited_proposal_still_waits(teacher, proposal):
    lessons = teacher.lessons
    edited = lessons.edit(proposal, "Use pnpm 9.")
    assert (teacher.waiting(), lessons.memories.active()) == (["Use pnpm 9."], [])
    lessons.accept(edited, "user")
    assert [each.content for each in lessons.memories.active()] == ["Use pnpm 9."]


def test_a_rejected_one_does_not_return_in_other_words(teacher, proposal):
    teacher.lessons.reject(proposal)
    Chat("again").say(SAID)
    reworded = memory("Always install packages with pnpm, never with npm.")
    assert teacher.learn(memory(), reworded).proposed == []
    assert LESSON in teacher.shown[-1]


def test_undoing_its_evidence_ends_it(teacher, chat, proposal):
    chat.undo()
    chat.say("Something else.")
    assert teacher.waiting() == []
