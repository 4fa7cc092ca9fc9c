import pytest

from testbed.chat import KEY, Chat
from testbed.turns import project

from .support import brief, continued, recap

pytestmark = pytest.mark.usefixtures(project.__name__)


@pytest.mark.parametrize("padding", [280, 1_150, 2_380, 2_980])
def test_a_key_at_the_edge_of_an_excerpt_is_not_left_half_visible(padding):
    Chat().say(f"{'x' * padding} {KEY}", f"{'y' * padding} {KEY}")
    assert "sk-proj" not in brief()


def test_a_long_message_keeps_its_last_words():
    story = "".join(f"I want you to tidy room {n} as I like it. " for n in range(70))
    Chat().say(f"{story}Never push to main.")
    assert "Never push to main. [" in brief()


def test_a_paste_alone_is_work_and_keeps_its_error():
    log = "".join(f"2026-01-01 10:00:{n:02} ERROR disk sda{n} is full\n" for n in range(40))
    Chat().say(log, "The disk is full.")
    for shown in (brief(), recap()):
        assert "The disk is full." in shown and "sda20" not in shown


def test_instructions_outlast_several_handoffs():
    Chat("first").say("Never commit to main.")
    continued("second").say("Use tabs from now on.")
    system = continued("third").say("Go on.").system
    assert system.index("Never commit") < system.index("Use tabs")
