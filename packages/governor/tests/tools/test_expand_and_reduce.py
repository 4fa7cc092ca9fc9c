import pytest

from testbed.chat import KEY, Chat


@pytest.fixture(autouse=True)
def at_home(home, monkeypatch):
    monkeypatch.chdir(home)


def test_the_model_can_ask_how_full_its_context_is():
    chat = Chat(window=64_000)
    chat.say("Read it.", output="word " * 8_000)
    tokens = chat.fitted.estimate
    told = f"Your context holds {tokens:,} of 64,000 tokens ({tokens / 64_000:.0%})."
    assert chat.tool("ctx_reduce").startswith(told)


def test_a_key_expands_only_in_its_own_conversation():
    chat, other = Chat(), Chat("other")
    chat.say(f"Use {KEY} for it.")
    assert KEY in chat.tool("ctx_expand", ref=chat.ref(1))
    assert other.tool("ctx_expand", ref=chat.ref(1)) == "Use [redacted] for it."
