"""A child agent inside a real Hermes. These need no copy of Magic Context."""

import json
import threading
from pathlib import Path

import pytest

from testbed.hermes import Hermes
from testbed.home import Home
from testbed.provider import Call, Provider, Reply

from ..support import calling, journalled, message_count, source_file, stored_by_hermes
from .dreaming import PATIENCE, offered

STEPS, TOKENS = 12, 250_000


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with Provider(window=64_000) as provider:
        home = Home(tmp_path_factory.mktemp("children"), provider)
        home.install("--backend", "embedded")
        home.configure({"magic_hermes": {"child_steps": STEPS, "child_tokens": TOKENS}})
        home.configure(
            {
                "providers": {
                    "relay": {"base_url": f"{provider.url}/r/v1", "api_key": "the-relays-own-key"}
                }
            }
        )
        with Hermes(home, "cli") as hermes:
            hermes.say("Hello.")
            yield hermes
        assert home.failures() == []


@pytest.fixture
def hermes(running):
    provider = running.home.provider
    provider.default, provider.reports_usage = lambda _: Reply("Done."), True
    provider.requests.clear()
    return running


def inside(hermes, function, **arguments):
    script = str(Path(__file__).with_name("child_job.py"))
    call = f"__import__('runpy').run_path({script!r})[{function!r}](surface, **{arguments!r})"
    return hermes.ask("evaluate", expression=call)


def run_child(hermes, *steps, **job):
    hermes.home.provider.will(*steps)
    inside(hermes, "start", name="only", **job)
    return inside(hermes, "result", name="only")


def test_a_child_has_its_prompt_and_tools_and_reports_what_it_did(hermes):
    (hermes.home.project / "port.txt").write_text("8443\n")
    calls = [Call("read", {"path": "port.txt"}), Call("ctx_search", {"query": "ports"})]
    names = ["read", "ctx_search", "bash", "aft_zoom"]
    done = run_child(
        hermes, Reply(calls=calls), "It is 8443.", tool_names=names, model="custom/small"
    )

    first, second = hermes.home.provider.requests
    assert (first.system, first.prompt) == ("You are the night shift.", "Do the job.")
    assert (first.model, first.key) == ("small", "scripted-key")
    assert offered(first) == ["ctx_search", "read"]
    assert second.extends(first)
    assert (done["text"], done["error"]) == ("It is 8443.", None)
    reported = [(call["name"], call["result"]["text"]) for call in done["tool_calls"]]
    assert reported == [("read", "8443"), ("ctx_search", "ctx_search found ports")]
    assert done["usage"]["cache_read"] == first.cached + second.cached > 0
    assert done["usage"]["input"] + done["usage"]["cache_read"] == first.tokens + second.tokens


def test_a_model_at_another_provider_is_reached_with_that_providers_key(hermes):
    assert run_child(hermes, model="relay/large")["text"] == "Done."
    assert [(r.model, r.key) for r in hermes.home.provider.requests] == [
        ("large", "the-relays-own-key")
    ]


def test_a_child_is_never_handed_to_another_agent_program(hermes):
    refused = run_child(hermes, provider="copilot-acp", base_url="acp://copilot")
    assert "cannot be confined" in refused["error"]
    assert run_child(hermes, api_mode="codex_app_server")["text"] == "Done."
    assert len(hermes.home.provider.requests) == 1


def test_a_child_gets_no_shell_and_nothing_from_outside_the_project(hermes):
    elsewhere = hermes.home.root / "elsewhere"
    elsewhere.mkdir()
    (elsewhere / "AGENTS.md").write_text("outside words")
    steps = (
        calling("terminal", command="touch ran"),
        calling("read", path=str(elsewhere / "AGENTS.md")),
        calling("write_file", path="ran", content="x"),
    )
    assert run_child(hermes, *steps)["text"] == "Done."
    last = hermes.home.provider.requests[-1]
    assert "is outside the project" in last.text
    assert "outside words" not in last.text
    assert not (hermes.home.project / "ran").exists()


def test_a_child_that_replays_history_leaves_no_trace_of_itself(hermes):
    home, before = hermes.home, inside(hermes, "environment")
    history, count = journalled(home, hermes.session), message_count(home)
    run_child(hermes, calling("read", path="none"), "Night work.", prompt=history[0][1])
    assert run_child(hermes, Reply("Bad key.", status=401))["error"].startswith("aborted: ")

    assert inside(hermes, "environment") == before
    assert before["HERMES_SESSION_ID"] == hermes.session
    assert message_count(home) == count
    assert "Night work." not in stored_by_hermes(home)
    assert home.query(home.hermes / "state.db", "SELECT id FROM sessions") == [(hermes.session,)]
    assert list((home.hermes / "sessions").glob("*child*")) == []
    assert home.provider.auxiliary_requests == []
    assert f"{len(history)} in the journal" in hermes.say("/ctx-status").shown


def test_the_steps_are_capped_and_the_last_is_kept_for_an_answer(hermes):
    provider = hermes.home.provider

    def diligent(request):
        return calling("read", path=f"missing{len(request.messages)}")

    provider.default = diligent
    assert f"{STEPS} steps" in run_child(hermes)["error"]
    assert len(provider.requests) == STEPS

    provider.default = lambda r: Reply("In time.") if "final answer" in r.text else diligent(r)
    assert run_child(hermes)["text"] == "In time."
    assert len(provider.requests) == 2 * STEPS


@pytest.mark.parametrize("reports_usage", [True, False])
def test_requests_fit_the_window_and_their_tokens_are_capped(hermes, reports_usage):
    home, provider = hermes.home, hermes.home.provider
    provider.reports_usage = reports_usage

    def greedy(_):
        return Reply(calls=[Call("read", {"path": source_file(home, 700).name}) for _ in range(3)])

    provider.default = greedy
    done = run_child(hermes, prompt="Context. " * 5_000)
    assert f"{TOKENS:,} tokens" in done["error"]
    assert provider.rejected == []
    assert len(json.dumps(done["tool_calls"])) / 4 > provider.window
    assert TOKENS / 2 < sum(request.tokens for request in provider.requests) < TOKENS * 1.1


def test_cancelling_a_hung_child_stops_no_other_agent(hermes):
    provider, arrived, release = hermes.home.provider, threading.Semaphore(0), threading.Event()

    def hang(request):
        if request.prompt == "Hang.":
            arrived.release()
            release.wait(PATIENCE)
        return Reply("Awake.")

    provider.default = hang
    for name in ("doomed", "spared"):
        inside(hermes, "start", name=name, prompt="Hang.")
        assert arrived.acquire(timeout=PATIENCE)
    inside(hermes, "cancel", name="doomed")
    assert "cancelled" in inside(hermes, "result", name="doomed")["error"]
    assert hermes.say("Still there?").reply == "Awake."
    assert " in the journal" in hermes.say("/ctx-status").shown
    release.set()
    assert inside(hermes, "result", name="spared")["text"] == "Awake."


@pytest.mark.parametrize(
    ("api_mode", "base", "path"),
    [("anthropic_messages", "/anthropic", "/messages"), ("codex_responses", "/v1", "/responses")],
)
def test_a_child_speaks_the_conversations_wire_format(hermes, api_mode, base, path):
    (hermes.home.project / "port.txt").write_text("8443\n")
    route = {"api_mode": api_mode, "base_url": hermes.home.provider.url + base}
    done = run_child(hermes, calling("read", path="port.txt"), "Read it.", **route)
    last = hermes.home.provider.requests[-1]
    assert (done["text"], last.results) == ("Read it.", ["8443"])
    assert last.path.endswith(path)
