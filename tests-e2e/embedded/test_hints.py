"""Hints through a real Hermes, on the wire whose messages change shape for caching."""

from itertools import pairwise

from testbed.hermes import Hermes

from ..support import journalled, reading, source_file, stored_by_hermes

FACT = "Our invoices are archived in the glacier bucket."
QUESTION = "Where are the invoices archived?"


def test_a_hint_is_sent_the_same_ever_after_and_stored_nowhere(embedded):
    embedded.use_wire("anthropic_messages")
    with Hermes(embedded, session="monday") as hermes:
        hermes.say(FACT)
        asked = hermes.say(QUESTION, reading(source_file(embedded, 5)), session="tuesday")
        unrelated = hermes.say("Write a haiku about autumn.")
        hermes.restart()
        requests = [*asked.requests, *unrelated.requests, *hermes.say("Thanks.").requests]

    block, _, words = requests[0].prompt.partition("</recalled>\n\n")
    assert FACT in block and words == QUESTION
    assert requests[2].prompt == "Write a haiku about autumn."
    assert all(later.extends(earlier) for earlier, later in pairwise(requests))
    assert "recalled" not in stored_by_hermes(embedded)
    assert journalled(embedded, "tuesday")[0] == ("user", QUESTION)
