"""A failing journal, process or provider. Each ends with valid requests and no lost turn."""

import os
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from testbed.hermes import Hermes
from testbed.provider import Call, Reply

from ..support import ask_tool, journalled, message_count, reading, source_file, work

NOTE = {"action": "write", "category": "NAMING", "content": "Call it Quill."}
JOURNAL = "surface.agent.context_compressor._session.conversation.journal"


@pytest.fixture(autouse=True)
def nothing_is_rejected(provider):
    yield
    assert provider.rejected == []


def test_a_locked_journal_catches_up(embedded):
    with Hermes(embedded) as hermes:
        work(hermes, 1)
        with closing(sqlite3.connect(embedded.journal, isolation_level=None)) as other:
            other.execute("BEGIN IMMEDIATE")
            turns = work(hermes, 3, lines=1800, label="Locked job")
            assert "locked" in ask_tool(hermes, "ctx_memory", **NOTE)
        hermes.say("Free again.")
    assert "".join(turn.shown for turn in turns).count("the journal cannot be written") == 1
    assert len(journalled(embedded, hermes.session)) == message_count(embedded) == 5 * 4 + 2


@pytest.mark.parametrize(
    ("fault", "cure", "cause"),
    [
        ("max_page_count = 1", "max_page_count = 1000000", "full"),
        ("query_only = 1", "query_only = 0", "readonly"),
    ],
)
def test_a_full_or_read_only_journal_catches_up(embedded, fault, cure, cause):
    with Hermes(embedded) as hermes:
        work(hermes, 1)
        hermes.ask("evaluate", expression=f"{JOURNAL}.query('PRAGMA {fault}')")
        turns = work(hermes, 6, lines=1800, label="Unsaved job")
        stub = next(
            m.text for m in reversed(turns[-1].requests[-1].messages) if "[folded" in m.text
        )
        assert "entry 00001" in ask_tool(hermes, "ctx_expand", ref=stub.split('"')[1])
        hermes.ask("evaluate", expression=f"{JOURNAL}.query('PRAGMA {cure}')")
        hermes.say("Free again.")
    assert cause in "".join(turn.shown for turn in turns)
    assert len(journalled(embedded, hermes.session)) == 8 * 4 + 2


def test_a_ruined_journal_is_replaced_and_the_conversation_recorded_again(either):
    home = either
    with Hermes(home) as hermes:
        work(hermes, 6, lines=1800)
        hermes.stop()
        with closing(sqlite3.connect(home.journal)) as journal:
            journal.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        with home.journal.open("r+b") as file:
            file.seek(8192)  # the header and schema stay, so it opens and fails later
            file.write(os.urandom(200_000))
        damaged = home.journal.read_bytes()
        hermes.restart()
        turn = hermes.say("Are you there?")
    [kept] = home.journal.parent.glob("journal.db.corrupt-*[0-9]")
    assert kept.read_bytes() == damaged
    assert kept.name in turn.shown
    assert len(journalled(home, hermes.session)) == 6 * 4 + 2


def test_a_newer_journal_is_left_alone(embedded):
    embedded.journal.parent.mkdir(exist_ok=True)
    with closing(sqlite3.connect(embedded.journal)) as journal:
        journal.execute("PRAGMA user_version = 99")
    before = embedded.journal.read_bytes()
    with Hermes(embedded) as hermes:
        turns = work(hermes, 7, lines=1800)
        assert "nothing was saved" in ask_tool(hermes, "ctx_memory", **NOTE)
    assert "has format 99" in turns[0].shown
    assert embedded.journal.read_bytes() == before


def test_hermes_killed_in_the_middle_of_a_turn(either):
    home = either
    with Hermes(home) as hermes:
        work(hermes, 6, lines=1800)

        def kill(request):
            hermes.process.kill()
            return Reply("Too late.")

        with pytest.raises(RuntimeError, match="Hermes ended"):
            hermes.say("The doomed turn.", reading(source_file(home)), kill)
        hermes.restart()
        assert not hermes.say("Pick it up.").failed
    said = [text for role, text in journalled(home, hermes.session) if role == "user"]
    assert said[5:] == ["Job 6: read the next file.", "The doomed turn.", "Pick it up."]
    assert message_count(home) == 6 * 4 + 3 + 2


@pytest.mark.parametrize(("factor", "reports"), [(1.5, True), (1.0, False)])
def test_a_provider_that_counts_more_or_reports_nothing(either, factor, reports):
    # At 1.5, it counts about 30% more than our own estimate.
    either.provider.token_factor, either.provider.reports_usage = factor, reports
    either.configure({"magic_hermes": {"target_tokens": 1_000_000}})
    with Hermes(either) as hermes:
        work(hermes, 9, lines=1500)


def test_a_dropped_connection_is_not_taken_for_an_overflow(embedded):
    embedded.environment["HERMES_STREAM_RETRIES"] = "0"
    with Hermes(embedded) as hermes:
        work(hermes, 5, lines=1800)
        turn = hermes.say("Still there?", Reply(status=0), "Yes.")
    assert turn.reply == "Yes."
    assert turn.requests[1].extends(turn.requests[0])


def test_the_summary_at_the_iteration_limit_fits(either):
    provider = either.provider
    with Hermes(either) as hermes:
        work(hermes, 7, lines=1800)
        # Hermes 0.19 asks for it without tools, and 0.22 with them.
        provider.auxiliary = provider.default = lambda request: Reply("So far, so good.")
        reads = [reading(source_file(either)) for _ in range(2)]
        assert "So far, so good." in hermes.say("Go on.", *reads, max_iterations=2).reply
        assert "So far, so good." in hermes.say("Thanks.").requests[0].text
    assert not any(each.rejection for each in provider.requests + provider.auxiliary_requests)


def test_one_result_larger_than_the_window(either):
    home = either
    home.provider.window = 64_000
    home.configure({"model": {"context_length": 64_000}})
    path = home.project / "wide.txt"
    path.write_text("\n".join(["the head", *["汉字" * 25] * 1250, "the tail"]))
    with Hermes(home) as hermes:
        [result] = hermes.say("Read it.", reading(path)).requests[-1].results
    assert "the head" in result
    assert "the tail" in result
    assert "characters left out; ctx_expand(ref=" in result


def test_a_provider_that_reuses_call_ids(either):
    with Hermes(either) as hermes:
        for number in range(3):
            path = source_file(either, 5, first_line=f"Output number {number}.")
            call = Call("read_file", {"path": str(path)}, id="call_0")
            assert not hermes.say(f"Read {number}.", Reply("Reading.", [call])).failed
    results = [text for role, text in journalled(either, hermes.session) if role == "tool"]
    assert [f"Output number {n}." in text for n, text in enumerate(results)] == [True] * 3


def test_odd_characters_survive(either):
    odd = "nul \0, separator \u2028, and 𐐷"
    with Hermes(either) as hermes:
        hermes.say(f"Keep this: {odd}")
        printing = Call("terminal", {"command": r"printf 'half \xed\xa0\x80 pair'"})
        request = hermes.say("Lone \ud800 one.", Reply(calls=[printing])).requests[-1]
    assert odd in request.text
    assert journalled(either, hermes.session)[0] == ("user", f"Keep this: {odd}")


def test_two_processes_on_one_conversation(either):
    home, turns = either, 4
    together = threading.Barrier(2)
    home.expected_failure = "could not render"  # two copies of upstream can pick one tag number

    def talk(hermes, name):
        for number in range(turns):
            together.wait(120)
            assert not hermes.say(f"From the {name}, {number}: {'words ' * 3000}").failed

    with Hermes(home) as left:
        left.say("Shared start.")
        with Hermes(home, session=left.session) as right, ThreadPoolExecutor(2) as pool:
            list(pool.map(talk, (left, right), ("left", "right")))
        left.restart()
        assert "could not render" not in left.say("Both of you.").shown
    said = "\n".join(text for _, text in journalled(home, left.session))
    assert all(f"From the {side}, {n}" in said for side in ("left", "right") for n in range(turns))


def test_a_fault_of_our_own_still_leaves_a_request_that_fits(bare):
    bare.install("--backend", "embedded")
    sabotage = (
        "setattr(__import__('sys').modules['magic_hermes_governor.conversation']"
        ".Conversation, 'prepare', lambda *_, **__: {}['a secret that was said'])"
    )
    with Hermes(bare) as hermes:
        work(hermes, 1)
        hermes.ask("evaluate", expression=sabotage)
        work(hermes, 7, lines=1800)
    assert bare.failures()
    assert all(line.endswith("failed: KeyError") for line in bare.failures())
