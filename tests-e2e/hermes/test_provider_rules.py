"""Providers' own rules, through Hermes' real clients and its retries."""

import json
from itertools import pairwise

import pytest
from agent.gemini_schema import sanitize_gemini_schema

from testbed.hermes import Hermes
from testbed.provider import Reply

from ..support import fold_causes, reading, source_file, work


def test_signed_thinking_survives_folds_and_restarts(either):
    provider = either.provider
    either.use_wire("anthropic_messages")
    with Hermes(either) as hermes:
        for number in range(6):
            read = reading(source_file(either, 1500), text="Reading.", thinking="Which file?")
            assert not hermes.say(f"Job {number}.", read, Reply("Done.", thinking="Good.")).failed
            if number == 3:
                hermes.restart()
    steps = list(pairwise(provider.requests))
    kept = ["signature" in json.dumps(later.body["messages"]) for _, later in steps]
    assert provider.rejected == []
    assert kept == [later.extends(earlier) for earlier, later in steps]
    assert 0 < kept.count(False) <= len(fold_causes(either))


@pytest.mark.upstream
def test_each_limit_is_learned_within_a_turn_and_kimi_keeps_its_ids(magic):
    provider = magic.provider
    magic.configure({"model": {"default": "kimi-k2.7"}})
    provider.limits.reply_tokens = 8_192
    with Hermes(magic) as hermes:
        first = hermes.say("Hello.", max_tokens=30_000)
        stray = hermes.say("Go on.", Reply("Request Entity Too Large", status=413), "Going.")
        last = work(hermes, 7, lines=1500)[-1].requests[-1]
    assert (first.failed, stray.reply) == (False, "Going.")
    assert "now ask for 8,192" in first.shown
    assert "as too large" in stray.shown
    assert provider.rejected == ["Range of max_tokens should be [1, 8192]"]
    assert fold_causes(magic)
    assert all(f"entry {n:05}" in last.results[0] for n in range(1500))


@pytest.mark.upstream
def test_gemini_is_shown_the_values_of_upstreams_arguments(magic):
    with Hermes(magic) as hermes:
        tools = hermes.say("Hello.").requests[0].tools
    schemas = {tool["function"]["name"]: tool["function"]["parameters"] for tool in tools}
    assert magic.store.exists()
    assert "write" in sanitize_gemini_schema(schemas["ctx_memory"])["properties"]["action"]["enum"]
    assert '"const"' not in json.dumps(schemas)


@pytest.mark.upstream
def test_upstream_takes_no_request_for_larger_than_it_was(magic):
    magic.provider.window = 64_000
    magic.configure({"model": {"context_length": 64_000}})
    magic.provider.auxiliary = lambda request: Reply("Unavailable.", status=400)
    with Hermes(magic) as hermes:
        for number in range(7):
            points = " ".join(f"Topic {number} has point {n} to settle." for n in range(1200))
            assert not hermes.say(f"Topic {number}?", points).failed
    [(proven,)] = magic.query(magic.store, "SELECT observed_safe_input_tokens FROM session_meta")
    assert "window" in fold_causes(magic)
    assert 0 < proven <= max(request.tokens for request in magic.provider.requests)
