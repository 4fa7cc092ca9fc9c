"""`doctor --provider`, with the scripted provider as the user's own."""

import json
import re

import pytest

from testbed.provider import Reply

from ..support import calling


def provider_rows(home):
    done = home.magic_hermes("doctor", "--provider", "--json")
    assert "key-from-dotenv" not in done.stdout + done.stderr
    return {row["id"]: row for row in json.loads(done.stdout)["checks"]}


def answer(request):
    code = re.search(r"osprey-\w+", request.text)
    return Reply(code[0] if code and "What is the code word?" in request.prompt else "OK")


def test_it_folds_a_conversation_and_says_what_that_cost(either):
    provider = either.provider
    (either.hermes / ".env").write_text("RELAY_KEY=key-from-dotenv\n")
    either.configure({"model": {"api_key": "${RELAY_KEY}"}})
    provider.default = answer
    provider.will(calling("ctx_search", query="weather"))
    rows = provider_rows(either)
    assert rows["provider.turns"]["message"] == "scripted answered 6 turns, with a tool call"
    assert rows["provider.fold"]["status"] == "PASS"
    assert not provider.requests[-1].extends(provider.requests[-2])
    sent = sum(request.tokens for request in provider.requests)
    assert f"7 requests took {sent:,} tokens in" in rows["provider.cost"]["message"]
    assert {request.key for request in provider.requests} == {"key-from-dotenv"}
    on_upstream = "MAGIC_CONTEXT_PACKAGE_ROOT" in either.environment
    assert ("Summaries took" in rows["provider.cost"]["message"]) == on_upstream
    assert not either.journal.exists()
    assert not either.store.exists()


@pytest.mark.upstream
def test_it_fails_with_the_providers_own_words(magic):
    magic.provider.default = lambda request: Reply("Unknown field: frobnicate", status=400)
    row = provider_rows(magic)["provider.turns"]
    assert row["status"] == "FAIL"
    assert re.search("failed in turn 1: .*frobnicate", row["message"])
