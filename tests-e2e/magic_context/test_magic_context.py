"""What Magic Context does, seen from the provider's and the user's side of a real Hermes."""

import re
import sqlite3
import threading
import time
from contextlib import closing

import pytest

from testbed import summariser
from testbed.hermes import Hermes
from testbed.provider import Reply
from testbed.summariser import SUMMARY, chunk_of, compartment

from ..support import (
    ask_tool,
    calling,
    compartments,
    fold_causes,
    journalled,
    processes_of,
    reading,
    source_file,
    stored_by_hermes,
    wait_until,
    work,
)

pytestmark = pytest.mark.upstream
RULE = {"action": "write", "category": "PROJECT_RULES", "content": "Releases are cut on Tuesdays."}


def chat(hermes, turns, label="Topic"):
    """Prose, which upstream can only summarise, where it would drop tool output."""
    for number in range(turns):
        words = " ".join(f"{label} {number} has point {point} to settle." for point in range(350))
        turn = hermes.say(f"{label} {number}?", f"{words} {label} {number} is settled.")
        assert not turn.failed
    return turn.requests[-1]


def test_guidance_tags_time_markers_and_upstreams_schemas(magic):
    with Hermes(magic) as hermes:
        hermes.say("Read it.", reading(source_file(magic, 5)), "Done.")
        hermes.ask(
            "evaluate",
            expression="setattr(t := __import__('time'), 'time', lambda now=t.time: now() + 10800)",
        )
        request = hermes.say("Back again.").requests[0]
    assert "ctx_reduce" in request.system
    assert "§1§ Read it." in request.messages[0].text
    assert re.match(r"§\d+§ ", request.messages[2].text)
    assert "+3h" in request.prompt
    tools = {tool["function"]["name"]: tool["function"] for tool in request.tools}
    assert "git_commit" in str(tools["ctx_search"])
    assert {"ref", "start"} <= set(tools["ctx_expand"]["parameters"]["properties"])
    assert "todowrite" not in tools
    assert "§" not in stored_by_hermes(magic) + str(journalled(magic, hermes.session))
    assert magic.query(magic.store, "SELECT DISTINCT harness FROM tags") == [("hermes",)]


def test_the_historian_needs_no_config_and_uses_the_conversations_credentials(magic):
    (magic.root / ".config" / "cortexkit" / "magic-context.jsonc").unlink()
    with Hermes(magic) as hermes:
        hermes.say("Hello.", api_key="the-sessions-key", model="the-sessions-model")
        last = chat(hermes, 30)
        assert "Topic 1 has point 1 " in ask_tool(hermes, "ctx_expand", start=6, end=6)
    assert SUMMARY in last.text
    assert "Topic 1 has point 100 " not in last.text
    assert {"summary"} <= set(fold_causes(magic)) <= {"summary", "drop"}
    routes = {(each.key, each.model) for each in magic.provider.auxiliary_requests}
    assert routes == {("the-sessions-key", "the-sessions-model")}


@pytest.mark.parametrize("where", ["upstream", "hermes"])
def test_a_configured_historian_model_is_honoured(magic, where):
    if where == "upstream":
        magic.configure_upstream({"historian": {"model": "custom/scribe"}})
    else:
        magic.configure({"auxiliary": {"mc_historian": {"model": "scribe"}}})
    with Hermes(magic, "cli") as hermes:
        chat(hermes, 8)
        hermes.say("/ctx-wrapup 2")
    assert {request.model for request in magic.provider.auxiliary_requests} == {"scribe"}


def test_output_without_its_marker_is_salvaged_with_no_second_call(magic):
    magic.provider.auxiliary = lambda request: compartment(
        chunk_of(request)[0], chunk_of(request)[0] + 1
    )
    with Hermes(magic) as hermes:
        chat(hermes, 20)
    runs = magic.query(magic.store, "SELECT status FROM historian_runs WHERE status != 'noop'")
    assert runs == [("success",)] * len(magic.provider.auxiliary_requests) != []


@pytest.mark.parametrize(
    "answer", ["", "I would rather not.", "<output><compartments><compartment"]
)
def test_a_summariser_that_answers_nonsense_all_day(magic, answer):
    magic.provider.auxiliary = lambda request: Reply(answer)
    with Hermes(magic) as hermes:
        hermes.say("The safe opens with 4471-heron.")
        chat(hermes, 36)
        assert "4471-heron" in ask_tool(hermes, "ctx_search", query="safe opens")
    assert compartments(magic) == 0
    assert "window" in fold_causes(magic)
    assert magic.provider.rejected == []
    assert len(magic.provider.auxiliary_requests) <= 6


def test_upstream_works_off_its_backlog_once_the_summariser_is_back(magic):
    magic.provider.auxiliary = summariser.unavailable
    with Hermes(magic, "cli") as hermes:
        assert "Topic 0 has point 200 " not in chat(hermes, 35).text
        magic.provider.auxiliary = summariser.summarise
        hermes.say("/compress")
        request = hermes.say("And now?").requests[0]
    assert SUMMARY in request.text
    assert "released" in fold_causes(magic)


def test_an_interrupted_turn_is_no_fold(magic):
    started = magic.root / "started"
    with Hermes(magic) as hermes:
        hermes.say("Hello.")
        slow = calling("terminal", command=f"touch {started}; sleep 60")
        hermes.say("Run the slow thing.", slow, interrupt_when=str(started))
        hermes.say("Never mind.")
    assert fold_causes(magic) == []


def test_an_overflow_is_summarised_at_once(magic):
    with Hermes(magic) as hermes:
        magic.provider.window = chat(hermes, 12).tokens  # smaller than Hermes was told
        turn = hermes.say("One more thing.")
    assert not turn.failed
    assert len(magic.provider.rejected) == 1
    assert SUMMARY in turn.requests[-1].text
    assert "are now summarised" in turn.shown


def test_a_reduction_keeps_the_cache_until_a_flush(magic):
    magic.configure_upstream({"protected_tags": 1})
    with Hermes(magic, "cli") as hermes:
        before = hermes.say("Read.", reading(source_file(magic, first_line="Drop me."))).requests[
            -1
        ]
        tag = re.match(r"§(\d+)§", before.results[0])[1]
        work(hermes, 2, lines=5)
        queued = hermes.say("Tidy up.", calling("ctx_reduce", drop=tag)).requests[-1]
        assert hermes.say("/ctx-flush").shown.strip()
        flushed = hermes.say("Next.").requests[0]
    assert queued.extends(before)
    assert "Drop me." not in flushed.text
    assert fold_causes(magic) == ["drop"]
    assert magic.provider.rejected == []


def test_auto_search_and_note_nudges(magic):
    magic.configure_upstream({"memory": {"auto_search": {"enabled": True, "score_threshold": 0.3}}})
    with Hermes(magic, "cli") as hermes, Hermes(magic) as other:
        ask_tool(hermes, "ctx_note", action="write", content="Revisit the retry limit.")
        ask_tool(
            other, "ctx_memory", **{**RULE, "content": "Staging deploys need the zeppelin token."}
        )
        assert (
            "<ctx-search-hint>" in hermes.say("staging deploys zeppelin token").requests[0].prompt
        )
        chat(hermes, 8)
        hermes.say("/ctx-wrapup 2")
        assert "deferred note" in [hermes.say(f"Step {n}.") for n in range(3)][-1].requests[0].text


def test_with_compaction_off_the_governor_keeps_the_window(magic):
    magic.configure_upstream({"compaction": {"enabled": False}})
    with Hermes(magic) as hermes:
        ask_tool(hermes, "ctx_memory", **RULE)
        first = hermes.say("Hello.", session="second").requests[0]
        if first.offers("ctx_reduce"):
            pytest.skip("this version has no such setting")
        last = work(hermes, 8, lines=1800)[-1].requests[-1]
    assert RULE["content"] in last.text
    assert not re.search(r"§\d+§", "".join(message.text for message in last.messages))
    assert magic.provider.auxiliary_requests == magic.provider.rejected == []


def test_slash_commands(magic):
    with Hermes(magic, "cli") as hermes:
        chat(hermes, 8)
        status = hermes.say("/ctx-status").shown
        hermes.say("/ctx-wrapup 2")
        assert compartments(magic)
        magic.provider.auxiliary = lambda request: compartment(*chunk_of(request), "Second telling")
        hermes.say("/ctx-recomp")
        hermes.say("/ctx-recomp")
        wait_until(
            lambda: magic.query(
                magic.store, "SELECT 1 FROM compartments WHERE title LIKE 'Second%'"
            )
        )
        embed = hermes.say("/ctx-embed").shown
    assert "Backend: magic-context" in status
    assert "Magic" in status
    assert "mbedding" in embed


def test_branch_and_rewind_keep_memory_and_leave_no_stale_summary(magic):
    def summarise(request):
        doomed = "Doomed" in request.prompt.rpartition("Messages ")[2]
        return compartment(*chunk_of(request), "Doomed summary" if doomed else SUMMARY)

    magic.provider.auxiliary = summarise
    with Hermes(magic, "cli") as hermes:
        ask_tool(hermes, "ctx_memory", **RULE)
        chat(hermes, 8)
        hermes.say("/ctx-wrapup 2")
        chat(hermes, 8, label="Doomed")
        hermes.say("/ctx-wrapup 2")
        hermes.say("/ctx-flush")
        calls = len(magic.provider.auxiliary_requests)
        hermes.say("/branch")
        assert "Doomed summary" in hermes.say("On the branch.").requests[0].text
        hermes.say("/undo 9")
        rewound = hermes.say("Another way.").requests[0]
        hermes.restart()
        resumed = hermes.say("And after a restart.").requests[0]
    assert resumed.extends(rewound)
    assert "Doomed" not in rewound.text
    assert SUMMARY in rewound.text
    assert "Topic 7 is settled." in rewound.text
    assert RULE["content"] in rewound.text
    assert len(magic.provider.auxiliary_requests) == calls


def test_a_summary_in_flight_lands_in_the_session_that_it_was_made_for(magic):
    asked, moved_on = threading.Event(), threading.Event()

    def slow(request):
        asked.set()
        moved_on.wait(300)
        return summariser.summarise(request)

    magic.provider.auxiliary = slow
    with Hermes(magic, "cli") as hermes:
        while not asked.is_set():
            chat(hermes, 1, label=f"At {time.monotonic()}")
        first = hermes.session
        hermes.say("/new")
        hermes.say("Afresh.")
        moved_on.set()
        wait_until(lambda: compartments(magic))
        assert SUMMARY not in hermes.say("Still afresh.").requests[0].text
    assert magic.query(magic.store, "SELECT DISTINCT session_id FROM compartments") == [(first,)]


def test_a_lease_is_renewed_through_a_long_pass_and_freed_on_exit(magic):
    asked, answer = threading.Event(), threading.Event()

    def slow(request):
        asked.set()
        answer.wait(300)
        return summariser.summarise(request)

    def leases():
        return magic.query(magic.store, "SELECT expires_at FROM compartment_state_lease")

    magic.provider.auxiliary = slow
    with Hermes(magic) as hermes:
        while not asked.is_set():
            chat(hermes, 1, label=f"At {time.monotonic()}")
        [first] = leases()
        wait_until(lambda: leases()[0] > first)
    wait_until(lambda: not leases())
    answer.set()


@pytest.mark.parametrize("fault", ["corrupt", "locked"])
def test_the_chat_goes_on_without_the_store(magic, fault):
    magic.expected_failure = "is not a"  # database
    with Hermes(magic) as hermes:
        hermes.say("Hello.")
        hermes.stop()
        wait_until(lambda: not processes_of(magic))
        with closing(sqlite3.connect(magic.store, isolation_level=None)) as store:
            if fault == "corrupt":
                for part in magic.store.parent.glob("context.db*"):
                    part.unlink()
                magic.store.write_bytes(b"not a database " * 1000)
            else:
                store.execute("BEGIN IMMEDIATE")
            hermes.restart()
            work(hermes, 7, lines=1800)
            refusal = ask_tool(hermes, "ctx_memory", **RULE)
    assert '"error"' in refusal
    assert magic.provider.rejected == []


def test_memory_is_shared_with_the_real_pi_both_ways(magic, pi, monkeypatch):
    theirs = {**RULE, "category": "CONFIG_VALUES", "content": "Staging listens on port 6543."}
    for name in ("HOME", "MAGIC_CONTEXT_TEST_DATA_DIR"):
        monkeypatch.setenv(name, magic.environment[name])
    provider = magic.provider
    with Hermes(magic) as hermes:
        ask_tool(hermes, "ctx_memory", **RULE)
        provider.will(calling("ctx_memory", **theirs), "Noted.")
        assert (
            pi.ask("Note the port.", project=magic.project, provider_url=provider.url) == "Noted."
        )
        assert RULE["content"] in provider.requests[-2].text
        assert "Hermes" not in provider.requests[-2].system
        assert theirs["content"] in hermes.say("Which port?", session="later").requests[0].text
