"""What Magic Context learns by itself stays with those who could read it."""

import re

import pytest

from testbed import summariser
from testbed.hermes import Hermes
from testbed.provider import Reply

from ..hermes.test_memory import shell
from ..hermes.test_privacy import ANN, BOB, EVE, THREAD, sent
from ..hermes.test_scopes import make_checkout, remembering, searching
from ..support import compartments, wait_until
from .dreaming import alter_store, memories

pytestmark = pytest.mark.upstream


def historian(request):
    """Makes a memory and an observation of each marked word that it is shown."""
    chunk = request.prompt[request.prompt.rindex("Messages ") :]
    lines = "".join(f"* Learnt {word}\n" for word in set(re.findall(r"\w+word\b", chunk)))
    learnt = f"<facts><CONFIG_VALUES>\n{lines}</CONFIG_VALUES></facts>"
    learnt += f"<user_observations>\n{lines}</user_observations></output>"
    written = summariser.compartment(*summariser.chunk_of(request)).text
    return Reply(written.replace("</output>", learnt))


def talk_until_summarised(hermes, word, *speakers):
    before = compartments(hermes.home)
    for number in range(30):
        prose = " ".join(f"Step {number}.{n} went as planned." for n in range(1_000))
        hermes.say(f"Go on with {word}.", prose, **speakers[number % len(speakers)])
        if compartments(hermes.home) > before:
            break
    wait_until(lambda: f"Learnt {word}" in memories(hermes.home))


def test_the_historian_and_the_user_profile_cross_no_wall(magic):
    magic.configure({"magic_hermes": {"scope": "team", "owners": ["telegram:3"]}})
    magic.configure_upstream({"dreamer": {}})
    magic.provider.auxiliary = historian
    with Hermes(magic, "gateway") as hermes:
        hermes.say("Note it.", remembering("Bins go out on Monday."), **ANN)
        talk_until_summarised(hermes, "annword", ANN)
        talk_until_summarised(hermes, "threadword", ANN | THREAD, BOB | THREAD)
        talk_until_summarised(hermes, "eveword", EVE)
        observed = "SELECT DISTINCT content FROM user_memory_candidates"
        wait_until(lambda: magic.query(magic.store, observed))
        assert magic.query(magic.store, observed) == [("Learnt eveword",)]
        alter_store(
            magic,
            "INSERT INTO user_memories (content, status, promoted_at, created_at, updated_at)"
            " VALUES ('Learnt profileword', 'active', 1, 1, 1)",
        )

        def given(**who):
            hermes.say("/new", **who)
            text = sent(hermes.say("What have you learnt?", searching("Learnt"), **who))
            assert "Bins go out" in text
            return set(re.findall(r"Learnt (\w+)word", text))

        assert given(**ANN) == {"ann"}
        assert given(**BOB) == set()
        assert given(**EVE) == {"eve", "profile"}
        assert given(**EVE, **THREAD) == {"thread"}


def test_a_merge_takes_upstreams_memories_along(magic):
    prototype, shop = magic.project, magic.root / "shop"
    with Hermes(magic) as hermes:
        hermes.say("Note it.", remembering("Prices are in cents."))
    shop.mkdir()
    make_checkout(shop)
    magic.project = shop
    assert shell(magic, "scope", "merge", str(prototype))["memories"] == 1
    for magic.project in (shop, prototype):
        assert [memory["text"] for memory in shell(magic, "memories")] == ["Prices are in cents."]
        with Hermes(magic) as hermes:
            assert sent(hermes.say("Hello.")).count("Prices are in cents.") == 1
