"""Folds follow the provider's prices, the state of its cache and the work, and not the window."""

from collections import Counter
from dataclasses import replace

import pytest

from magic_hermes_governor.model import Usage
from magic_hermes_governor.providers import PRICE_LISTS

from ..support import Chat, assert_valid, filler, shown, text_of
from .work import read, run

MINUTE, NIGHT = 60, 10 * 3_600


@pytest.fixture
def start(tmp_path):
    def chat(name="s", prices="anthropic", **budget):
        budget = {"window": 200_000, "prices": PRICE_LISTS[prices], "now": 1, **budget}
        return Chat(tmp_path / "journal.db", name, **budget)

    return chat


def commands(count, tokens=5_000):
    return [run(f"cat part{n}", filler(tokens, f"p{n}")) for n in range(count)]


def largest(chat):
    return max(request.tokens for request in chat.requests)


def answer(chat, cached):
    """Report that the provider read this share of the last request from its cache."""
    request = chat.requests[-1]
    usage = Usage(request.tokens, int(request.tokens * cached))
    chat.governor.observe_cache(chat.budget, usage, extends_last=not request.receipt)
    chat.transcript.flush()


def ask_after(chat, seconds, cached):
    """Work a little, pause, and ask again. Return the cause of the fold, if there was one."""
    chat.turn("Look.", *commands(3))
    answer(chat, 0.9)
    chat.budget = replace(chat.budget, now=chat.budget.now + seconds)
    chat.restart()
    receipt = chat.turn("I am back.").receipt
    answer(chat, cached)
    return receipt and receipt.cause


def test_a_huge_window_changes_no_size(start):
    usual, huge, set_by_user = start(), start("huge", window=10**6), start("set", target=140_000)
    for chat in (usual, huge, set_by_user):
        for step in commands(30):
            chat.turn("Next.", step)
    assert largest(huge) == pytest.approx(largest(usual), abs=100)
    assert largest(huge) < 70_000
    assert 130_000 < largest(set_by_user) <= 140_000


def test_a_long_turn_folds_as_separate_turns_do(start):
    one, many = start("one"), start("many")
    reads = [read(f"file{n}.py", filler(5_000, f"f{n}")) for n in range(24)]
    one.turn("Read them all.", *reads)
    for step in reads:
        many.turn("Read the next.", step)

    assert largest(one) < largest(many) * 1.25
    for request, step in zip(one.requests[1:], reads, strict=True):
        assert_valid(request)
        assert shown(request)[-1].text == step[1]["content"]
        assert [m.text for m in shown(request) if m.role == "user"][-1] == "Read them all."


@pytest.mark.parametrize(
    ("prices", "seconds", "cause"),
    [
        ("anthropic", NIGHT, "pause"),
        ("anthropic", 6 * MINUTE, "pause"),
        ("anthropic", 4 * MINUTE, None),
        ("anthropic-1h", 50 * MINUTE, None),
        ("openai", NIGHT, None),
    ],
)
def test_a_request_folds_first_once_the_cache_has_expired(start, prices, seconds, cause):
    chat = start(prices=prices)
    assert ask_after(chat, seconds, 0) == cause
    assert (chat.requests[-1].tokens < chat.requests[-2].tokens) == bool(cause)


def test_usage_shows_that_a_cache_is_shorter_lived(start):
    chat = start(prices="openai")
    assert [ask_after(chat, 20 * MINUTE, 0) for _ in range(2)] == [None, "pause"]


def test_usage_shows_that_a_cache_is_longer_lived(start):
    chat = start()
    assert [ask_after(chat, 20 * MINUTE, 0.9) for _ in range(2)] == ["pause", None]


def test_a_checkpoint_in_the_pause_keeps_the_cache_alive(start):
    chat = start()
    chat.turn("Look.", *commands(3))
    chat.transcript.log("background", {"task": "checkpoint", "cache_read": 15_000})
    written = chat.transcript.last_event("background").created
    chat.budget = replace(chat.budget, now=written - 4 * MINUTE)
    answer(chat, 0.9)
    chat.budget = replace(chat.budget, now=written + 4 * MINUTE)
    assert chat.turn("I am back.").receipt is None


@pytest.mark.parametrize(("window", "tokens"), [(200_000, 9_000), (100_000, 4_500)])
def test_no_file_is_read_more_than_twice(start, window, tokens):
    chat, reads = start(window=window, reply=window // 8), Counter()
    files = {f"file{n}.py": filler(tokens, f"f{n}") for n in range(9)}
    for question in range(4):
        text = text_of(chat.ask(f"Question {question}, about all the files?"))
        while absent := [path for path in files if f"f{path[4]} 000200" not in text]:
            reads[absent[0]] += 1
            assert reads[absent[0]] <= 2
            chat.messages += read(absent[0], files[absent[0]])
            text = text_of(chat.request())
        chat.finish("An answer.")
        answer(chat, 0.9)
        chat.budget = replace(chat.budget, now=chat.budget.now + NIGHT)
    assert chat.causes


def test_a_cache_that_outlasts_every_pause_is_folded_sooner(start):
    lasting, short = start("lasting", "openai"), start("short", "openai-5.6")
    for chat in (lasting, short):
        for step in commands(40, tokens=1_500):
            chat.turn("Next.", step)
    assert largest(lasting) < 0.8 * largest(short)
