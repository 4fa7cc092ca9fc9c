"""The session API against the test extension, under real Node."""

import dataclasses
import json
import os
import signal
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from magic_hermes_bridge import (
    Entry,
    FrameTooLarge,
    HistoryRewound,
    SidecarError,
    SidecarTimeout,
    UpstreamError,
    data_root,
)

from .support import MODEL, PROMPT, eventually, is_gone, parts, query, text_of


def texts(render):
    return [text_of(each) for each in render.messages]


def test_a_turn_fires_pis_events_in_order(probe):
    chat = probe()
    chat.ask("Read it.")
    chat.tool_step("contents", path="a.py")
    chat.render()
    chat.reply()
    chat.ask("Thanks.")
    opening = ["before_agent_start", "agent_start", "message_end:user", "context"]
    tool = ["tool_execution_start:a.py", "tool_result", "tool_execution_end"]
    assert chat.act("events") == [
        "session_start:startup",
        *opening,
        *["message_end:assistant", *tool, "message_end:toolResult", "context"],
        *["message_end:assistant", "agent_end"],
        *opening,
    ]


def test_a_render_points_back_and_reuses_what_did_not_change(probe):
    chat = probe()
    first = chat.turn("One.")
    second = chat.ask("Two.")
    assert second.system_prompt == f"{PROMPT} Guided."
    assert texts(second) == ["header", ">One.", ">Done.", ">Two."]
    assert [each.entry_id for each in second.messages] == [None, *(e.id for e in chat.branch)]
    assert second.messages[1] is first.messages[1]
    assert chat.render("Another prompt.").system_prompt == "Another prompt. Guided."


def test_a_long_history_is_converted_once_and_replayed_without_events(probe, pool):
    converted = []

    def entry(number):
        message = {"role": ("user", "assistant")[number % 2], "content": parts("x" * 300)}
        return Entry(f"m{number}", number, lambda: converted.append(number) or message)

    chat = probe()
    chat.branch = [entry(number) for number in range(10_000)]
    first = chat.ask("Now.")
    assert chat.render() == first
    assert (len(first.messages), len(converted)) == (10_002, 10_000)
    assert [e for e in chat.act("events") if e.startswith("message_end")] == ["message_end:user"]
    pool.close()
    assert chat.render() == first
    assert not [event for event in chat.act("events") if event.startswith("message_end")]


def test_a_rewind_replaces_the_tail(probe):
    chat = probe()
    chat.turn("One.")
    chat.turn("Two.")
    del chat.branch[2:]
    assert texts(chat.ask("Three.")) == ["header", ">One.", ">Done.", ">Three."]
    ids = [entry.id for entry in chat.branch]
    assert chat.act("facts")["branch"] == [[ids[0], None], [ids[1], ids[0]], [ids[2], ids[1]]]


def test_a_branch_can_be_walked_from_its_leaf_only_while_it_grows(probe):
    chat = probe()
    chat.turn("One.")
    chat.turn("Two.")
    assert chat.act("walk") == [entry.id for entry in chat.branch]
    del chat.branch[1]  # the entries after it keep their ids, and change their ancestors
    assert chat.act("walk") == []
    chat.ask("Three.")
    assert chat.act("walk") == [entry.id for entry in chat.branch]


def test_a_summary_of_lost_messages_asks_for_a_fork(probe):
    chat = probe()
    chat.ask("Read.")
    result = chat.tool_step("contents")
    query("INSERT INTO compartments VALUES ('chat', 0, ?)", f"synth-user-{result.id}")
    assert chat.render().summarised_through == result.id
    del chat.branch[1:]
    with pytest.raises(HistoryRewound):
        chat.render()
    chat.session = chat.session.fork("fork")
    assert texts(chat.render()) == ["header", ">Read."]
    assert chat.act("events")[0] == "session_start:fork"


def test_reminders_and_nudges_are_kept_privately_across_restarts_and_forks(probe, pool):
    chat = probe()
    chat.ask("Read.")
    chat.tool_step("remind")
    chat.act("nudge", text="Tidy up.")
    chat.reply()
    pool.close()
    render = chat.ask("Next.")
    assert texts(render)[-4:] == [">remind!", ">Done.", "Tidy up.", ">Next."]
    (kept,) = (data_root() / "sessions").iterdir()
    assert stat.S_IMODE(kept.stat().st_mode) == 0o600
    pool.close()
    assert chat.render() == render
    chat.session = chat.session.fork("fork")
    assert chat.render() == render


def test_the_extension_sees_what_later_series_need(probe, extension_root):
    chat = probe(model=dataclasses.replace(MODEL, historian_window=32_000))
    chat.user("Hello.")
    chat.render(tokens=16_000)
    facts = chat.act("facts")
    assert facts["harness"] == "hermes"
    assert facts["historian"] == "magic-hermes/historian"
    assert facts["stubs"] == ["function", "function"]
    assert facts["active"] == ["ctx_probe"]
    assert facts["usage"] == {"tokens": 16_000, "contextWindow": 64_000, "percent": 25}
    assert facts["registered"]["contextWindow"] == 32_000
    assert chat.tool("ctx_probe", forbidden=True).text == "Blocked."
    runtime = chat.session.runtime
    later = dataclasses.replace(runtime.copy, version="0.100.0")
    chat.session.runtime = runtime._replace(copy=later)
    assert (facts["hasUI"], chat.act("facts")["hasUI"]) == (False, True)


def test_an_expected_size_ends_with_its_request(probe):
    chat = probe()
    chat.user("Hello.")
    chat.render(tokens=16_000)
    chat.reply()
    assert chat.act("facts")["usage"]["tokens"] is None


def test_any_text_survives_the_pipe(probe):
    odd = {"text": "\ud83d \0 \u2028 \r\n 漢字 🦀" * 20_000, "__proto__": {"a": 1}}
    assert probe().act("echo", **odd, nan=float("nan")) == {**odd, "nan": None}


def test_stray_output_does_not_disturb_the_stream(probe):
    chat = probe()
    assert chat.act("junk") == "after junk"
    assert texts(chat.ask("Hello.")) == ["header", ">Hello."]


def test_failures_are_named_and_leave_the_session_usable(probe):
    chat = probe()
    with pytest.raises(UpstreamError, match="could not render"):
        chat.ask("fail")
    with pytest.raises(UpstreamError, match="no command named /ctx-nope"):
        chat.command("ctx-nope")
    assert chat.tool("ctx_probe", act="unknown").is_error
    assert chat.tool("todowrite").text == "Magic Context has no tool named todowrite."
    chat.branch[:] = [Entry("synth-user-1", 0, {})]
    with pytest.raises(ValueError, match="reserves"):
        chat.render()
    chat.branch.clear()
    with pytest.raises(FrameTooLarge, match="64 MiB"):
        chat.ask("x" * 2**26)
    chat.branch.clear()
    assert texts(chat.ask("Hello.")) == ["header", ">Hello."]


def test_a_call_that_kills_the_sidecar_is_not_repeated(probe, pool):
    chat = probe()
    render = chat.ask("Hello.")
    with pytest.raises(SidecarError, match="exit code 3"):
        chat.act("crash")
    assert pool.pids() == []
    assert chat.render() == render


def test_a_sidecar_killed_between_calls_is_replaced(probe):
    chat = probe()
    render = chat.ask("Hello.")
    os.kill(pid := chat.act("facts")["pid"], signal.SIGKILL)
    eventually(lambda: is_gone(pid) and not chat.session._pool.pids())
    assert chat.render() == render


def test_a_missed_deadline_loses_nothing_and_starts_no_late_write(probe):
    chat = probe()
    chat.turn("One.")
    pid = chat.act("facts")["pid"]
    os.kill(pid, signal.SIGSTOP)
    try:
        chat.user("Two." * 100_000)  # More than the pipe holds.
        with pytest.raises(SidecarTimeout):
            chat.render(timeout=0.2)
        with pytest.raises(SidecarTimeout):
            chat.session.call_tool(chat.branch, "ctx_probe", {"act": "crash"}, timeout=0.2)
    finally:
        os.kill(pid, signal.SIGCONT)
    assert len(chat.render().messages) == 4
    assert chat.act("events").count("message_end:user") == 2
    assert chat.act("facts")["pid"] == pid


def test_many_sessions_share_a_sidecar_without_crosstalk(probe, pool):
    def converse(number):
        chat = probe(name=f"chat{number}")
        for turn in range(3):
            render = chat.turn(f"{number}.{turn}")
        return texts(render)[1::2]

    with ThreadPoolExecutor(24) as threads:
        seen = list(threads.map(converse, range(40)))
    assert seen == [[f">{number}.{turn}" for turn in range(3)] for number in range(40)]
    assert len(pool.pids()) == 1


def test_a_closed_session_is_freed_and_can_come_back(probe):
    chat = probe()
    render = chat.ask("Hello.")
    chat.session.close()
    assert chat.render() == render
    closing = ["agent_end", "session_before_switch:resume", "session_start:startup"]
    assert json.dumps(closing)[1:-1] in json.dumps(chat.act("events"))
