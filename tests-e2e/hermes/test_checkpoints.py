"""Checkpoints through a real Hermes, on each wire format and each backend."""

import threading

import pytest

from testbed.hermes import Hermes
from testbed.provider import Reply

from ..support import calling, stored_by_hermes, wait_until

ANSWER = "Goal: Renew the insurance before the 15th"
GO_IDLE = (
    "setattr(__import__('magic_hermes_governor.checkpoints.schedule', fromlist=['_']),"
    " '_IDLE_SECONDS', 0)"
)


def switch_on(home):
    home.configure({"magic_hermes": {"checkpoints": True}})
    home.provider.checkpoint = lambda request: Reply(ANSWER)


def written(home):
    return home.query(home.journal, "SELECT count(*) FROM checkpoints")[0][0]


@pytest.mark.parametrize(
    "api_mode",
    [
        "anthropic_messages",
        pytest.param("codex_responses", marks=pytest.mark.upstream),
        pytest.param("bedrock_converse", marks=pytest.mark.upstream),
    ],
)
def test_it_repeats_the_last_request_on_every_wire(embedded, api_mode):
    if api_mode == "bedrock_converse":
        pytest.importorskip("boto3")
    switch_on(embedded)
    embedded.use_wire(api_mode)
    step = Reply(calls=calling("terminal", command="echo due").calls, thinking="Look it up.")
    with Hermes(embedded) as hermes:
        hermes.ask("evaluate", expression=GO_IDLE)
        turn = hermes.say("When is the insurance due?", step, Reply("Soon.", thinking="Say so."))
        wait_until(lambda: written(embedded), 60)
        assert hermes.say("Thanks.").requests[0].extends(turn.requests[-1])
    [request] = embedded.provider.checkpoint_requests
    assert request.extends(turn.requests[-1]) and request.cached == turn.requests[-1].tokens
    assert embedded.provider.rejected == []
    assert "[checkpoint]" not in stored_by_hermes(embedded)


def test_a_turn_stops_one_on_a_local_server_and_the_last_outlives_hermes(either):
    asked, is_over = threading.Event(), threading.Event()

    def hang(request):
        asked.set()
        is_over.wait(60)
        return Reply("Goal: Too late")

    switch_on(either)
    either.provider.checkpoint = hang
    with Hermes(either, "cli") as hermes:
        hermes.ask("evaluate", expression=GO_IDLE)
        hermes.say("Add a cache.")
        assert asked.wait(60)
        hermes.ask("evaluate", expression=GO_IDLE.replace(", 0)", ", 240)"))
        turn = hermes.say("Remind me to renew the insurance before the 15th.", "I will.")
        switch_on(either)
        hermes.say("/new")
    is_over.set()
    wait_until(lambda: written(either), 90)
    assert either.provider.checkpoint_requests[-1].extends(turn.requests[-1])
    assert "Too late" not in str(either.query(either.journal, "SELECT * FROM checkpoints"))
    assert "Checkpoints: 1 of 1 written" in either.magic_hermes("status").stdout
