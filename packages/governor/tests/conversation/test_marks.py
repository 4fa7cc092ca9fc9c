import pytest

from magic_hermes_governor.conversation import imitated, marks_in, refusal_of
from magic_hermes_governor.fitting import stubs
from magic_hermes_governor.message import Item, Message, ToolCall, fields_of
from testbed.chat import Chat, log_lines

LONG = log_lines(400)


def shown_in_place_of_text(ref):
    result = Item(Message("tool", LONG), 1, ref)
    call = ToolCall("1", "write_file", f'{{"path": "a.py", "content": "{"x" * 900}"}}')
    return [
        stubs.stub(result).text,
        stubs.stub(result, "read_file app/[id].tsx, lines 1-400").text,
        stubs.clip(result, 500).text,
        fields_of(stubs.stub(Item(Message("assistant", "", (call,)), 1, ref)).calls[0].arguments),
    ]


@pytest.mark.parametrize("shown", shown_in_place_of_text("m0123456789ab"), ids=range(4))
def test_each_stub_and_clip_is_a_mark(shown):
    assert "ctx_expand" in refusal_of(marks_in({"content": shown}))


@pytest.mark.parametrize(
    "text",
    [
        "[folded output, 9,100 characters]",
        "def a():\n[1,200 characters left out]\n    pass",
        "§5§ echo hi",
        "[dropped §12§]",
        "import o...[truncated]",
        "Dear [erased],",
        "DB_PASSWORD=[redacted]",
        "[2 images were folded away]",
    ],
)
def test_an_imitation_is_found_at_any_depth(text):
    assert marks_in({"edits": [{"new": text}]})


@pytest.mark.parametrize(
    "text",
    [
        "See § 5 and §§ 6-7.",
        "rows = [folded for folded in sheets]",
        "token = '[REDACTED]'",
        "print(text[:80] + '...[truncated]')",
        "[3 characters] are left out",
    ],
)
def test_ordinary_text_has_no_mark(text):
    assert marks_in(text) == {}


def test_a_mark_is_real_once_the_user_or_a_file_had_it():
    chat, marks = Chat(), marks_in("[redacted] §7§ §8§")
    chat.say("Put [redacted] in place of the names.", "§8§ I will.", output="clause §7§ applies")
    assert list(imitated(marks, chat.transcript)) == ["§8§"]


def test_a_refusal_does_not_make_its_mark_real():
    chat, marks = Chat(), marks_in("[redacted]")
    chat.say("Write the file.", output=refusal_of(marks))
    assert imitated(marks, chat.transcript) == marks
