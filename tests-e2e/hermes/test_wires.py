"""Each wire format, through Hermes' own conversion and its real clients."""

import json
from itertools import pairwise

import pytest

from testbed.hermes import Hermes

from ..support import ask_tool, fold_causes, reading, source_file, work

WIRES = {
    "chat_completions": "/chat/completions",
    "anthropic_messages": "/messages",
    "codex_responses": "/responses",
    "bedrock_converse": "/converse",
}
PIXEL = (
    "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhg"
    "GAWjR9awAAAABJRU5ErkJggg=="
)


@pytest.mark.parametrize("wire", WIRES)
def test_a_conversation_is_folded_and_recalled(either, wire):
    home, provider = either, either.provider
    home.use_wire(wire)
    home.configure({"model": {"supports_vision": True}})
    first = source_file(home, 1500, first_line="The gate code is 7741-osprey.")
    picture = [
        {"type": "text", "text": "See this."},
        {"type": "image_url", "image_url": {"url": PIXEL}},
    ]
    with Hermes(home) as hermes:
        hermes.say("Read these.", reading(first, source_file(home, 20)))
        work(hermes, 7, lines=1500)
        last = hermes.say(picture, reading(source_file(home), thinking="I wonder."))
        assert "7741-osprey" not in last.requests[-1].text
        assert "The gate code is 7741-osprey." in ask_tool(hermes, "ctx_search", query="gate code")
    assert provider.rejected == []
    assert all(WIRES[wire] in request.path for request in provider.requests)
    counted = "SELECT json_extract(body, '$.tokens') FROM events WHERE kind = 'request' ORDER BY id"
    assert home.query(home.journal, counted) == [(request.tokens,) for request in provider.requests]
    assert sum(message.images for message in last.requests[-1].messages) == 1
    sent = json.dumps(last.requests[-1].body, default=str)
    if wire == "codex_responses":
        assert "sealed:I wonder." in sent
    if wire == "anthropic_messages":
        assert "cache_control" in json.dumps(last.requests[-1].body["messages"][-1])


@pytest.mark.parametrize("wire", WIRES)
def test_an_overflow_is_mended_within_the_turn(embedded, wire):
    provider = embedded.provider
    embedded.use_wire(wire)
    embedded.configure({"magic_hermes": {"target_tokens": 90_000}})
    with Hermes(embedded) as hermes:
        work(hermes, 4, lines=1200)
        provider.window = provider.requests[-1].tokens  # smaller than Hermes was told
        work(hermes, 4, lines=1200, label="Later job")
    assert len(provider.rejected) == 1
    assert fold_causes(embedded)[0] == "overflow"
    accepted = [request for request in provider.requests if not request.rejection]
    breaks = sum(not later.extends(earlier) for earlier, later in pairwise(accepted))
    assert breaks == len(fold_causes(embedded))


@pytest.mark.parametrize("wire", WIRES)
def test_fail_closed_sends_nothing_and_says_why(embedded, wire):
    embedded.use_wire(wire)
    embedded.configure({"magic_hermes": {"budget_mode": "fail_closed"}})
    with Hermes(embedded) as hermes:
        turn = hermes.say("word " * 100_000)
    assert turn.requests == []
    assert "did not send this request" in turn.reply
    assert "fail_closed" in turn.reply
