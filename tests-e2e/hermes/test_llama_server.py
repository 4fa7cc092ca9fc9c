"""The real Hermes against a real llama-server. `-s` shows the cache reuse that it measured."""

import json

import pytest

from testbed import llama
from testbed.hermes import Hermes

from ..support import fold_causes, work

pytestmark = [pytest.mark.llama, pytest.mark.skipif(not llama.SERVER, reason="no llama-server")]

TOOLS = {"enabled_toolsets": ["file", "context_engine"]}


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    for module in ("gguf", "huggingface_hub"):
        pytest.importorskip(module)
    return llama.write_model(tmp_path_factory.mktemp("llama") / "ok.gguf")


def switch_to(home, server):
    """Summaries stay with the scripted model, since this one can only say OK."""
    scripted = {"provider": "custom", "base_url": f"{home.provider.url}/v1", "api_key": "key"}
    route = {"default": "tiny", "base_url": f"{server.url}/v1", "context_length": 64_000}
    home.configure(
        {"model": route, "auxiliary": {"mc_historian": scripted | {"model": "scripted"}}}
    )


def request_tokens(home):
    rows = home.query(home.journal, "SELECT body FROM events WHERE kind = 'request' ORDER BY id")
    return [json.loads(body)["tokens"] for (body,) in rows]


def paste(hermes, turns):
    done = []
    for number in range(turns):
        rows = (f"pump {number}-{n} ran for {n * 37 % 91} minutes, no fault" for n in range(90))
        done.append(hermes.say("\n".join(rows), **({} if done else TOOLS)))
        assert (done[-1].failed, done[-1].reply) == (False, "OK")
    return "".join(turn.shown for turn in done)


def test_a_window_smaller_than_hermes_was_told(either, model):
    with llama.LlamaServer(model, either.root, window=24_576) as server:
        switch_to(either, server)
        with Hermes(either) as hermes:
            shown = paste(hermes, 16)
            hermes.restart()
            paste(hermes, 8)
        sent, evaluated = request_tokens(either), server.evaluated_tokens()
    reuse = 1 - evaluated / sum(sent)
    print(f"{len(sent)} requests, {sum(sent):,} tokens, {reuse:.1%} reused, {fold_causes(either)}")
    assert server.log().count("send_error") == 1
    assert "window is 24,576 tokens, not 64,000" in shown
    assert reuse > 0.7


def test_a_template_that_enforces_the_order_of_roles(either, model):
    with Hermes(either) as hermes:
        work(hermes, 5, lines=250, **TOOLS)
    with llama.LlamaServer(model, either.root, 24_576, llama.STRICT) as server:
        switch_to(either, server)
        with Hermes(either, session=hermes.session) as resumed:
            paste(resumed, 6)
    assert fold_causes(either)
    assert "must alternate" not in server.log().partition("listening")[2]
