"""When the Dreamer runs, what stops it, and what it may see."""

import json
import shlex
import threading

import pytest

from testbed.hermes import Hermes
from testbed.provider import Reply

from ..support import calling
from .dreaming import (
    PATIENCE,
    Children,
    eventually,
    make_due,
    memories,
    merging,
    remember,
    schedule,
)

upstream = pytest.mark.upstream

TWINS = ("Never use tabs.", "Indent with spaces.")
MERGED = ["Indent with spaces, never tabs."]
# Upstream accepts no timeout under five minutes, so this makes those five minutes pass in seconds.
HURRY = """
const { setTimeout: wait } = globalThis;
globalThis.setTimeout = (run, ms, ...rest) =>
  wait(run, ms > 240000 && ms <= 300000 ? 8000 : ms, ...rest);
"""


@pytest.fixture
def children(magic):
    magic.configure_upstream({"dreamer": {}})
    return Children(magic.provider)


@pytest.fixture
def release():
    event = threading.Event()
    yield event
    event.set()


def once(event, reply):
    return lambda _: event.wait(PATIENCE) and reply


def leases(home):
    return home.query(home.store, "SELECT key FROM dream_state WHERE key LIKE '%holder%'")


@upstream
@pytest.mark.parametrize("closed", [True, False], ids=["closed", "idle"])
def test_overdue_work_follows_the_next_turn_in_the_background(magic, children, release, closed):
    merge, closing_words = merging()
    children.will("curate", once(release, merge), closing_words)
    with Hermes(magic) as hermes:
        remember(hermes, *TWINS)
        due = make_due(magic)
        if closed:
            hermes.restart()
        assert children.requests["curate"] == []
        assert not hermes.say("Good morning.").failed
        eventually(lambda: children.requests["curate"])
        assert hermes.say("Still with me?", "Yes.").reply == "Yes."
        assert schedule(magic) == (None, 0, due)
        release.set()
        eventually(lambda: schedule(magic)[0] == "completed")
    assert memories(magic) == MERGED
    assert schedule(magic)[2] > due


@upstream
def test_work_stays_due_through_a_one_shot_run_an_outage_and_an_exit(magic, children, release):
    children.will("curate", Reply("Bad key.", status=401))
    with Hermes(magic) as hermes:
        remember(hermes, *TWINS)
        due = make_due(magic)
    assert magic.run_hermes("-z", "Quick question.").returncode == 0
    assert schedule(magic) == (None, 0, due)

    with Hermes(magic) as hermes:
        hermes.say("Hello.")
        eventually(lambda: schedule(magic) == ("failed", 1, due))
        children.will("curate", once(release, "Late."))
        hermes.restart()
        hermes.say("Hello again.")
        eventually(lambda: children.requests["curate"])
        hermes.stop(kill=True)
    eventually(lambda: schedule(magic) == ("failed", 2, due))
    eventually(lambda: leases(magic) == [])


@upstream
def test_a_task_that_always_times_out_under_two_gateways(magic, children, node, release):
    (magic.root / "hurry.mjs").write_text(HURRY)
    hurried = magic.root / "node"
    command = shlex.join([str(node), "--import", str(magic.root / "hurry.mjs")])
    hurried.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    hurried.chmod(0o700)
    magic.environment["MAGIC_HERMES_NODE"] = str(hurried)
    tasks = {"curate": {"schedule": "0 4 * * 0", "timeout_minutes": 5}}
    magic.configure_upstream({"dreamer": {"tasks": tasks}})
    children.will("curate", once(release, merging()[0]), "Merged.")
    elsewhere = {"user": "ann", "chat_id": "another"}

    def after_the_timeout(_):
        eventually(lambda: schedule(magic)[0])
        return Reply("Unharmed.")

    def background_errors():
        sql = "SELECT json_extract(body, '$.error') FROM events WHERE kind = 'background'"
        first.say("Anything new?", user="ann")  # a turn saves what has been logged
        return magic.query(magic.journal, sql)

    with Hermes(magic, "gateway") as first, Hermes(magic, "gateway") as second:
        remember(first, *TWINS, user="ann")
        second.say("Hello.", **elsewhere)
        due = make_due(magic)
        first.say("One.", user="ann")
        eventually(lambda: children.requests["curate"])
        second.say("Two.", **elsewhere)
        assert first.say("Three.", after_the_timeout, user="ann").reply == "Unharmed."
        assert schedule(magic) == ("failed", 1, due)
        assert "cancelled" in eventually(background_errors)[0][0]
        release.set()
        second.say("Four.", **elsewhere)
    assert len(children.requests["curate"]) == 1
    assert memories(magic) == list(TWINS)
    assert leases(magic) == []


@upstream
def test_a_long_dream_holds_up_no_chat_and_reports_afterwards(magic, children, release):
    merge, closing_words = merging()
    children.will("curate", once(release, merge), closing_words)
    with Hermes(magic, "gateway") as hermes:
        remember(hermes, *TWINS, user="ann")
        assert "in the background" in hermes.say("/ctx-dream curate", user="ann").reply
        assert "still at work" in hermes.say("/ctx-dream", user="ann").reply
        assert hermes.say("Meanwhile?", "Here.", user="ann").reply == "Here."
        release.set()
        # The testbed's gateway delivers only while it is handling a message.
        eventually(lambda: "Ran: curate" in hermes.say("/ctx-status", user="ann").shown)
        assert "Ran: curate" in hermes.say("/ctx-status", user="ann").reply
    assert memories(magic) == MERGED


@upstream
def test_the_retrospective_reads_one_users_words_in_one_scope(magic, children):
    magic.configure({"magic_hermes": {"scope": "elsewhere"}})
    children.will("gate", "n")
    with Hermes(magic, "gateway") as hermes:
        hermes.say("Ann, in another scope.", user="ann")
        magic.configure({"magic_hermes": {"scope": "team"}})
        hermes.restart()
        hermes.say("Bob's own words.", user="bob")
        hermes.say("Ann's own words.", user="ann")
        hermes.say("/ctx-dream retrospective", user="ann")
        prompt = eventually(lambda: children.requests["gate"])[0].prompt
    assert "Ann's own words." in prompt
    assert "Bob" not in prompt
    assert "another scope" not in prompt


@upstream
def test_the_shell_command_reports_progress_and_an_exit_code(magic, children):
    with Hermes(magic) as hermes:
        remember(hermes, *TWINS)
    children.will("curate", *merging())
    done = magic.magic_hermes("dream", "curate", "--json")
    assert done.returncode == 0, done.stderr
    report = json.loads(done.stdout)
    assert (report["ran"], report["failed"]) == (["curate"], [])
    assert report["usage"]["input"] > 0
    assert 'Running dream task "curate"' in done.stderr
    assert "Agent 1 finished" in done.stderr
    assert memories(magic) == MERGED

    children.will("curate", Reply("Bad key.", status=401))
    children.will("map", "Not a manifest.")
    children.will("gate", "n")
    everything = magic.run_hermes("magic", "dream")
    assert everything.returncode == 1, everything.stderr
    assert "Failed: map-memories" in everything.stdout
    assert "Skipped (no work): " in everything.stdout

    unknown = magic.magic_hermes("dream", "tidy")
    assert (unknown.returncode, unknown.stderr) == (1, 'error: Unknown task "tidy".\n')
    magic.configure_upstream({})
    disabled = magic.magic_hermes("dream")
    assert disabled.returncode == 1
    assert 'has a "dreamer" block' in disabled.stderr and "=true" not in disabled.stderr
    assert "disable=true" not in disabled.stderr


def test_the_shell_command_says_what_it_needs(embedded):
    done = embedded.magic_hermes("dream")
    assert (done.returncode, done.stdout) == (1, "")
    assert "needs Magic Context" in done.stderr


@upstream
def test_the_sidekick_adds_what_it_finds_to_the_prompt(magic, children):
    magic.configure_upstream({"sidekick": {"model": "custom/small"}})
    search = calling("ctx_search", query="tabs")
    children.will("sidekick", search, lambda request: f"From memory: {request.results[0]}")
    with Hermes(magic, "cli") as hermes:
        remember(hermes, TWINS[0])
        # The terminal does this as it starts to read input.
        plugins = "__import__('hermes_cli.plugins').plugins.get_plugin_manager()"
        hermes.ask("evaluate", expression=f"setattr({plugins}, '_cli_ref', surface.cli)")
        turn = hermes.say("/ctx-aug How do we indent?")
    assert children.requests["sidekick"][0].model == "small"
    assert "How do we indent?" in turn.requests[-1].prompt
    assert "From memory: " in turn.requests[-1].prompt
    assert TWINS[0] in turn.requests[-1].prompt
