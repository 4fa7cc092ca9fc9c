"""Picking up again in a real Hermes: the terminal on each backend, and the gateway."""

import re

from testbed.hermes import Hermes
from testbed.provider import Reply
from testbed.tour import RULE, tour

ANN, BOB = {"user": "1"}, {"user": "2"}


def test_the_demos_tour_and_a_first_command_that_continues(either, capsys):
    tour(either)
    assert re.search(r"- Open: March is not backfilled yet \[m\w{12}\]", capsys.readouterr().out)
    [(evening,)] = either.query(either.journal, "SELECT id FROM conversations ORDER BY created")[:1]
    with Hermes(either, "cli") as hermes:
        assert "Going on from" in hermes.say(f"/ctx-continue {evening}").shown
        first = hermes.say("Go on.").requests[0]
        assert RULE in first.text and "March is not backfilled" in first.text
        assert hermes.say("And on.").requests[0].extends(first)


def test_each_gateway_user_picks_up_their_own_work(embedded):
    embedded.configure({"approvals": {"destructive_slash_confirm": False}})
    embedded.provider.auxiliary = lambda request: Reply(
        f"You planned a trip {re.findall(r'.m[0-9a-f]{12}.', request.prompt)[:1]}."
    )
    with Hermes(embedded, "gateway") as hermes:
        hermes.say("Plan the trip to Lisbon.", **ANN)
        assert "Lisbon" not in hermes.say("/ctx-recap --all", **BOB).reply
        assert "no earlier work" in hermes.say("/ctx-continue", **BOB).reply
        assert "You planned a trip" in hermes.say("/ctx-recap --summarise", **ANN).reply
        hermes.say("/new", **ANN)
        assert "Going on from" in hermes.say("/ctx-continue", **ANN).reply
        assert "user: Plan the trip" in hermes.say("Go on.", **ANN).requests[0].text
        assert "Lisbon" not in hermes.say("Go on.", **BOB).requests[0].text
