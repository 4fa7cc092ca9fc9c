"""What the model is sent and the user is told, on the probe and on a real copy."""

import os
import signal
import sqlite3
import time
from contextlib import closing

import pytest

import magic_hermes_bridge as bridge
from magic_hermes.magic_context import auto_reduce, compaction, renderer
from testbed.chat import KEY, Chat, log_lines


class Overloaded(Exception):
    status_code = 500
    body = {"error": {"message": f"No capacity for {KEY}"}}  # noqa: RUF012


def overloaded(call):
    raise Overloaded


def hang(call):
    call.cancelled.wait(60)
    raise TimeoutError


def read_files(chat, count):
    for n in range(count):
        chat.say(f"Read part {n}.", output=log_lines(400, f"part{n}"), path=f"{n}.log")


def talk(chat, count):
    for n in range(count):
        chat.say(f"Consider case {n}.", log_lines(100, f"case{n}"))


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_old_output_is_dropped_in_batches_and_the_users_words_stay(on_either):
    chat = on_either()
    chat.say("Never push to alder.")
    read_files(chat, 20)
    last = chat.say("Go on.")
    assert "part0 00200" not in last.text
    assert "[dropped" not in "".join(last.texts)
    assert "part19 00200" in last.text
    assert "Never push to alder." in last.text
    assert chat.fold_causes in (["auto_reduce"], ["auto_reduce"] * 2, ["auto_reduce"] * 3)
    assert "ctx_reduce" not in str(chat.messages)
    assert chat.told == []
    chat.restart()
    assert chat.say("And on.").extends(last)


def test_auto_reduce_can_be_turned_off(on_probe):
    chat = on_probe(auto_reduce=False)
    read_files(chat, 10)
    assert "part0 00200" in chat.say("Go on.").text
    assert "Your context holds" in chat.tool("ctx_reduce", drop=" ")


def test_the_profile_is_the_owners_and_memories_are_masked(on_probe):
    assert "Prefers tabs" in on_probe().say("Hello.").text
    owner = on_probe("a", user="telegram:1", owners=("telegram:1",))
    guest = on_probe("b", user="telegram:2", owners=("telegram:1",)).say("Hello.").text
    assert "Prefers tabs" not in guest
    assert "The key is" in guest
    assert KEY not in guest + owner.say("Hello.").text
    assert len(bridge.shared_pool().pids()) == 1


def test_compress_shows_progress_and_passes_over_a_dead_sidecars_lease(on_either, query):
    chat = on_either()
    talk(chat, 14)
    lease = "session_id, holder_id, acquired_at, expires_at"
    expiry = 1000 * (time.time() + 300)
    query(f"INSERT INTO compartment_state_lease ({lease}) VALUES ('chat', 'dead', 0, ?)", expiry)
    chat.compress()
    assert "summarising" in chat.told[0]
    assert "case0 00050" not in chat.say("Go on.").text
    assert query("SELECT count(*) FROM compartments") != [(0,)]


def test_wrapup_shows_progress_and_names_a_bad_argument(on_either):
    chat = on_either()
    talk(chat, 4)
    assert "Usage" in chat.conversation.run_command("ctx-wrapup", "-2").text
    assert "Wrapped up" in chat.conversation.run_command("ctx-wrapup", "4").text
    assert "Chunk 1" in chat.told[-1]


def test_compress_folds_without_a_historian_that_hangs(on_either, runner, monkeypatch):
    monkeypatch.setattr(compaction, "WAIT_SECONDS", 2)
    runner.script, chat = hang, on_either()
    talk(chat, 14)
    chat.compress()
    assert "goes on in the background" in chat.told[-1]
    first = chat.say("Go on.")
    assert "case0 00050" not in first.text
    assert chat.say("And on.").extends(first)
    assert runner.called.wait(30)
    assert chat.conversation.run_command("ctx-wrapup", "stop").text == "Stopped."
    assert runner.calls[-1].cancelled.wait(10)


def test_a_failing_historian_is_reported_in_the_providers_words(on_either, runner):
    runner.script, chat = overloaded, on_either()
    talk(chat, 14)
    chat.compress()
    assert len(runner.calls) == 1
    for said in ("\n".join(chat.told), chat.conversation.status()):
        assert "500: No capacity" in said
        assert KEY not in said
    assert "case0 00050" not in chat.say("Go on.").text


def test_upstreams_escalation_reaches_the_user_once(on_probe):
    chat = on_probe()
    heading = "## Magic Context — history comparting needs attention"
    for text in ("Hit a transient issue comparting history", f"{heading}: A", f"{heading}: B"):
        chat.conversation._backend._callbacks.notify(bridge.Notice(text, "warning"))
    assert chat.told == [f"magic-hermes: {heading}: A"]


def test_a_locked_store_and_a_killed_sidecar_leave_the_request_as_it_was(on_either):
    chat = on_either()
    before = chat.say("Hello.")
    time.sleep(1)  # upstream indexes a turn just after it, and would wait out the lock itself
    with closing(sqlite3.connect(bridge.store_path(), timeout=30)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert chat.say("Still there?").extends(before)
        started = time.monotonic()
        chat.say("And now?")
        assert time.monotonic() - started < 2
    assert "locked" in chat.told[0]
    os.kill(*bridge.shared_pool().pids(), signal.SIGKILL)
    eventually(lambda: not bridge.shared_pool().pids())
    assert chat.say("Back?").prompt.startswith("§")


def test_a_long_unseen_history_does_not_hold_up_the_turn(on_either, monkeypatch):
    monkeypatch.setattr(renderer, "LONG_HISTORY", 10)
    chat = on_either()
    chat.messages = [
        {"role": ("user", "assistant")[n % 2], "content": f"Line {n}."} for n in range(20)
    ]
    assert chat.say("Hello.").prompt == "Hello."
    eventually(lambda: chat.conversation._backend._upstream.is_responsive)
    assert chat.say("Again.").prompt.startswith("§")


@pytest.mark.upstream
def test_a_request_does_not_wait_for_a_historian_that_hangs(on_upstream, runner):
    runner.script, chat = hang, on_upstream(window=40_000)
    talk(chat, 45)
    assert chat.fitted.trimmed_tokens
    assert len(runner.calls) == 1
    started = time.monotonic()
    chat.say("Go on.")
    assert time.monotonic() - started < 10
    assert chat.told == []


@pytest.mark.upstream
def test_junk_from_the_historian_is_paid_for_once_also_across_a_restart(on_upstream, runner, query):
    runner.script, chat = lambda call: "Certainly!", on_upstream(window=40_000)
    talk(chat, 35)
    chat.conversation.status()
    chat.restart()
    talk(chat, 3)
    assert len(runner.calls) == 2
    assert "answers were rejected" in chat.told[0]
    assert "rejected" in query("SELECT historian_last_error FROM session_meta")[0][0]


@pytest.mark.upstream
@pytest.mark.parametrize("fault", ["deleted", "migrated"])
def test_a_memory_is_saved_in_the_store_that_is_there_or_refused(on_upstream, query, fault):
    chat = on_upstream()
    chat.say("Hello.")
    if fault == "deleted":
        for path in bridge.store_path().parent.glob("context.db*"):
            path.unlink()
        chat.remember("Deploy on Fridays.")
        assert query("SELECT content FROM memories") == [("Deploy on Fridays.",)]
    else:
        query("INSERT INTO schema_migrations VALUES (999, 'newer', 0)")
        with pytest.raises(Exception, match="lane 999"):
            chat.remember("Deploy on Fridays.")
        assert query("SELECT content FROM memories") == []
    assert fault in chat.told[0]


def test_words_that_lose_their_call_join_the_next_reply(on_probe):
    chat = on_probe()
    call = {"id": "a", "function": {"name": "read_file", "arguments": "{}"}}
    chat.messages = [
        {"role": "user", "content": "Look."},
        {"role": "assistant", "content": "Looking.", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "a", "content": log_lines(400)},
        {"role": "assistant", "content": "Seen."},
    ]
    read_files(chat, 20)
    assert "§1§ Looking.\n§3§ Seen." in chat.say("Go on.").texts
    roles = "".join(item.message.role[0] for item in chat.fitted.items)
    assert "aa" not in roles


@pytest.mark.upstream
def test_the_historian_still_gets_to_write(on_upstream, query):
    chat = on_upstream()
    read_files(chat, 32)
    chat.conversation._backend.wait_for_background(60)
    assert "auto_reduce" in chat.fold_causes
    assert query("SELECT count(*) FROM compartments") != [(0,)]


@pytest.mark.upstream
def test_a_long_backlog_of_dropped_steps_is_summarised_despite_the_ration(on_upstream, monkeypatch):
    monkeypatch.setattr(auto_reduce, "_LONGEST_BACKLOG", 20)
    chat = on_upstream()
    read_files(chat, 40)
    chat.conversation._backend.wait_for_background(60)
    chat.say("Go on.")
    assert chat.conversation._backend._renderer._summarised() > 100


@pytest.mark.upstream
def test_in_a_small_window_output_is_dropped_before_upstream_feels_crowded(on_upstream):
    chat = on_upstream()
    chat.window = 100_000
    chat.restart()
    sizes = []
    for n in range(12):
        chat.say(f"Read part {n}.", output=log_lines(600, f"part{n}"), path=f"{n}.log")
        sizes.append(chat.fitted.tokens)
    assert "auto_reduce" in chat.fold_causes
    assert max(sizes) < 60_000


@pytest.mark.upstream
def test_huge_tool_schemas_cause_about_as_many_folds_as_on_the_embedded_backend(on_upstream):
    chats = [on_upstream(), Chat("embedded")]
    for chat in chats:
        chat.window, chat.tool_tokens = 200_000, 150_000
        chat.restart()
        for n in range(12):
            chat.say(f"Read part {n}.", output=log_lines(900, f"part{n}"), path=f"{n}.log")
    theirs, ours = (chat.fold_causes for chat in chats)
    assert 0 < len(theirs) <= len(ours) + 2
