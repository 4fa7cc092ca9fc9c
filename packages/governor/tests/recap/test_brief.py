import pytest

from testbed.chat import KEY, Chat
from testbed.turns import project, turn

from .support import bare, brief, continued, recap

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


def test_a_key_in_a_paste_is_masked_before_the_paste_is_cut():
    log = "".join(f"2026-01-01 10:00:{n:02} ERROR {'x ' * 80}{KEY}\n" for n in range(40))
    Chat().say(log)
    assert all("maybe pasted" in shown and "sk-proj" not in shown for shown in (brief(), recap()))


def test_an_answer_follows_the_end_of_the_reply_and_no_pairing_is_claimed():
    chat = Chat()
    chat.say("Tidy up.", f"{'I moved a file. ' * 300}Shall I commit? Shall I delete old.py?")
    chat.say("can leave it")
    assert "Shall I commit? Shall I delete old.py?\n- user: can leave it\n" in bare(brief())


def test_a_standing_rule_stays_among_eighty_requests():
    chat, rule = Chat(), "Read files in full before you edit them."
    for number in range(80):
        long = f"Look into screen {number}. " + "It flickers when I resize the window. " * 6
        turn(chat, rule if number == 9 else ("wow", "yo", "ls", long, long)[number % 5])
    assert rule in brief()
