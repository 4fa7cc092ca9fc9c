"""How long a failing model is left alone."""

import time

import pytest

from magic_hermes.magic_context.agents.backoff import MAX_WASTED_TOKENS, Attempt, Backoff

CHUNK = Attempt("historian a/b", 1)


def after(calls, seconds_ago, error=None, tokens=1_000):
    backoff = Backoff()
    for _ in range(calls):
        backoff.record(CHUNK, tokens, error, time.time() - seconds_ago)
    return backoff


@pytest.mark.parametrize(("failures", "pause"), [(1, 60), (2, 300), (3, 900), (9, 3_600)])
def test_the_pause_grows(failures, pause):
    assert "busy" in after(failures, pause - 5, "busy").refusal(CHUNK)
    assert after(failures, pause + 5, "busy").refusal(CHUNK) == ""


def test_an_answer_may_be_repaired_once():
    assert after(1, 0).refusal(CHUNK) == ""
    assert "rejected" in after(2, 0).refusal(CHUNK)


def test_progress_and_other_models_are_not_held_up():
    assert after(2, 0).refusal(CHUNK._replace(chunk=41)) == ""
    assert after(2, 0, "busy").refusal(CHUNK._replace(route="historian c/d")) == ""


def test_past_the_cap_it_is_tried_once_a_day():
    tokens = MAX_WASTED_TOKENS // 2
    assert after(2, 80_000, tokens=tokens).refusal(CHUNK)
    assert after(2, 90_000, tokens=tokens).refusal(CHUNK) == ""
