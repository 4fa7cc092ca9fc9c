import zlib

import pytest

from testbed.chat import KEY, Chat, log_lines


@pytest.fixture(autouse=True)
def at_home(home, monkeypatch):
    monkeypatch.chdir(home)


def stored(chat):
    bodies = [zlib.decompress(body) for (body,) in chat.journal.query("SELECT body FROM messages")]
    return repr([bodies, chat.journal.query("SELECT * FROM state")])


def test_the_journal_is_exact_by_default():
    chat = Chat()
    chat.say(f"Use {KEY}.")
    assert chat.tool("ctx_expand", message=1) == f"Use {KEY}."


def test_redact_masks_the_journal_and_leaves_requests_and_alignment_alone():
    chat = Chat(redact=True, window=64_000)
    chat.say(f"Always use {KEY}.", f"Using {KEY}.", output=f'{{"out": "a\\n{KEY}"}}', path=KEY)
    refs, before = [entry.ref for entry in chat.transcript.entries], chat.say("Go on.")
    chat.restart()
    after = chat.say("Go on.")

    assert after.extends(before) and after.texts[0] == f"Always use {KEY}."
    assert [entry.ref for entry in chat.transcript.entries[:4]] == refs
    assert chat.journal.query("SELECT count(*) FROM messages") == [(8,)]
    assert chat.tool("ctx_expand", message=3) == '{"out": "a\\n[redacted]"}'
    assert chat.tool("ctx_search", query=KEY[8:]).startswith("Nothing matches")

    chat.say("Read it.", output=log_lines(1_000))
    chat.flush()
    assert "Always use [redacted]." in chat.say("Go on.").text
    assert "sk-proj" not in stored(chat)


def test_a_notice_is_masked():
    chat = Chat()
    chat.conversation.notify(f"the provider refused {KEY}")
    assert chat.told == ["magic-hermes: the provider refused [redacted]"]
