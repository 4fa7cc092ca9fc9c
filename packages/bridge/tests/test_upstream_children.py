import dataclasses
import time

import pytest

from magic_hermes_bridge import (
    ChildResult,
    ChildToolCall,
    PiUsage,
    Pool,
    SessionInfo,
    SidecarTimeout,
    find_runtime,
)

from .parents import ENDINGS, parent_that_ends
from .support import (
    MODEL,
    PATIENCE,
    ScriptedHost,
    chunk_of,
    eventually,
    hang,
    historian_output,
    prose,
    query,
    summarise,
    text_of,
)

pytestmark = pytest.mark.upstream


def compartments():
    return query("SELECT start_message, end_message FROM compartments ORDER BY sequence")


def fill_until_the_historian_runs(chat):
    for number in range(80):
        chat.turn(prose(f"survey{number}"))
        assert chat.session.wait_idle(PATIENCE)
        if chat.host.requests:
            return
    pytest.fail("the historian never ran")


def test_an_unconfigured_historian_keeps_requests_inside_the_window(real):
    chat = real()
    for number in range(90):
        render = chat.turn(prose(f"survey{number}"))
        assert chat.session.wait_idle(PATIENCE)
        assert chat.size < MODEL.context_window
    assert {(r.role, r.model, r.session_id) for r in chat.host.requests} == {
        ("historian", None, "chat")
    }
    assert "Summary 1-" in text_of(render)
    assert render.summarised_through in {entry.id for entry in chat.branch}
    assert query("SELECT DISTINCT harness FROM compartments") == [("hermes",)]
    assert "survey0 " in chat.tool("ctx_expand", start=1, end=2).text
    assert "ordinal=1 " in chat.tool("ctx_search", query="survey0").text


def test_a_configured_model_is_passed_on_and_its_usage_recorded(real, configure):
    configure(historian={"model": "acme/small"})
    usage = PiUsage(input=700, output=30)
    chat = real(host=ScriptedHost(lambda r: dataclasses.replace(summarise(r), usage=usage)))
    chat.turns(8)
    before = chat.ask("Sum up.")
    assert chat.compact().progressed
    assert len(text_of(chat.render())) < len(text_of(before)) / 2
    assert {request.model for request in chat.host.requests} == {"acme/small"}
    assert (700, 30) in query("SELECT input_tokens, output_tokens FROM subagent_invocations")


def test_a_disabled_historian_stays_disabled(real, configure):
    configure(historian={"disable": True})
    chat = real()
    chat.turns(8)
    assert not chat.compact().progressed
    assert chat.host.requests == []


def test_chunks_follow_the_historian_window(real):
    ends = []
    for window in (32_000, 200_000):
        model = dataclasses.replace(MODEL, context_window=100_000, historian_window=window)
        chat = real(name=f"chat{window}", model=model)
        fill_until_the_historian_runs(chat)
        ends.append(chunk_of(chat.host.requests[0])[1])
    assert ends[0] * 2 < ends[1]


def test_a_prefix_without_its_marker_is_salvaged_in_one_call(real):
    chat = real(host=ScriptedHost(lambda r: ChildResult(historian_output((chunk_of(r)[0], 4)))))
    fill_until_the_historian_runs(chat)
    assert len(chat.host.requests) == 1
    assert chunk_of(chat.host.requests[0])[1] > 4
    assert compartments() == [(1, 4)]


def test_invalid_output_is_rejected_as_before(real):
    cut_short = historian_output((1, 4), (5, 6)).partition('end="6"')[0]
    outputs = {
        "does not match next uncovered": historian_output(
            (1, 4), tail="<unprocessed_from>7</unprocessed_from>"
        ),
        "overlap before": historian_output((1, 4), (3, 6)),
        "gap before": historian_output((1, 2), (5, 6)),
        "1-999": historian_output((1, 999)),
        "no usable compartments": historian_output(),
        "without <unprocessed_from>": cut_short,
    }
    for number, (complaint, output) in enumerate(outputs.items()):
        chat = real(name=f"chat{number}", host=ScriptedHost(lambda _, o=output: ChildResult(o)))
        chat.turns(8)
        assert not chat.compact().progressed
        assert complaint in chat.host.requests[1].prompt.rpartition("Validation error: ")[2]
    assert compartments() == []


def test_a_dead_model_fails_open_and_the_user_is_told(real):
    chat = real(host=ScriptedHost(lambda _: ChildResult(error="401 unauthorized")))
    fill_until_the_historian_runs(chat)
    assert chat.host.notices.get(timeout=PATIENCE).level == "warning"
    assert [request.model for request in chat.host.requests] == [None, "scripted/main"]
    assert "survey0 " in text_of(chat.ask("Still there?"))


def test_a_recomp_reports_to_the_host_after_its_command_has_returned(real):
    chat = real()
    chat.turns(30)
    assert chat.compact().progressed
    calls = len(chat.host.requests)
    chat.command("ctx-recomp")
    chat.command("ctx-recomp")
    while "Complete" not in chat.host.notices.get(timeout=PATIENCE).text:
        pass
    assert {request.role for request in chat.host.requests[calls:]} == {"historian"}


@pytest.mark.parametrize("ending", ENDINGS)
def test_leases_are_freed_however_the_parent_ends(isolated_upstream, project, ending):
    leases = "SELECT session_id FROM compartment_state_lease"
    with parent_that_ends(ending, isolated_upstream, project, "ctx-wrapup", "2"):
        assert query(leases) == [("chat",)]
    assert query(leases) == []


def test_the_dreamer_merges_memories_with_its_own_tools(real, configure):
    def curate(request):
        assert not request.call_tool("ctx_memory", {"action": "list"}).is_error
        assert request.call_tool("ctx_search", {"query": "tabs"}).is_error
        merge = {"action": "merge", "ids": ids, "content": "Indent with spaces, never tabs."}
        call = ChildToolCall("ctx_memory", merge, request.call_tool("ctx_memory", merge))
        return ChildResult("Merged two memories.", tool_calls=[call])

    configure(dreamer={})
    chat = real(host=ScriptedHost(curate))
    chat.turn("Hello.")
    ids = [chat.remember("Never use tabs."), chat.remember("Indent with spaces.")]
    assert "Ran: curate" in chat.command("ctx-dream", "curate").text
    (request,) = chat.host.requests
    assert (request.role, [tool.name for tool in request.tools]) == ("dreamer", ["ctx_memory"])
    active = query("SELECT content FROM memories WHERE status = 'active'")
    assert active == [("Indent with spaces, never tabs.",)]


def test_work_that_is_due_runs_unasked_once_the_quiet_period_ends(real, configure):
    configure(dreamer={})
    with Pool(quiet_seconds=0) as pool:
        earlier = real(pool=pool)
        earlier.remember("Never use tabs.")
        eventually(lambda: query("SELECT 1 FROM task_schedule_state WHERE task = 'curate'"))
        pool.close()
        query("UPDATE task_schedule_state SET next_due_at = 1 WHERE task = 'curate'")
        chat = real(pool=pool, host=ScriptedHost(lambda _: ChildResult("Nothing to do.")))
        chat.turn("Hello.")
        assert eventually(lambda: chat.host.requests)[0].role == "dreamer"


def test_due_work_is_brought_forward_once_for_each_time_it_falls_due(real, configure):
    configure(dreamer={})
    chat = real(host=ScriptedHost(lambda _: ChildResult(error="timed out")))
    chat.remember("Never use tabs.")
    assert chat.session.run_due_work(chat.branch)
    eventually(lambda: query("SELECT 1 FROM task_schedule_state WHERE task = 'curate'"))
    assert not chat.session.run_due_work(chat.branch)
    now = int(time.time() * 1000)
    query("UPDATE task_schedule_state SET next_due_at = ? WHERE task = 'curate'", now)
    assert chat.session.run_due_work(chat.branch)
    eventually(lambda: query("SELECT 1 FROM task_schedule_state WHERE retry_count = 1"))
    assert not chat.session.run_due_work(chat.branch)


def test_giving_up_on_a_dream_cancels_its_child(real, configure):
    configure(dreamer={})
    chat = real(host=ScriptedHost(hang))
    chat.turn("Hello.")
    chat.remember("Never use tabs.")
    with pytest.raises(SidecarTimeout):
        chat.command("ctx-dream", "curate", timeout=2)
    assert chat.session.wait_idle(PATIENCE)
    eventually(lambda: all(request.cancelled.is_set() for request in chat.host.requests))
    assert query("SELECT last_status FROM task_schedule_state WHERE task = 'curate'") == [
        ("failed",)
    ]


def test_the_retrospective_reads_the_hosts_history(real, configure):
    class Historied(ScriptedHost):
        def list_sessions(self):
            return [SessionInfo("past", past.session.project, past.clock)]

        def load_session(self, session_id):
            return {"past": past.branch}[session_id]

    configure(dreamer={})
    past = real(name="past")
    past.clock -= 3600 * 1000
    past.user("No, I told you twice to run the linter first!")
    chat = real(host=Historied(lambda _: ChildResult("n")))
    chat.turn("Hello.")
    chat.command("ctx-dream", "retrospective")
    assert "run the linter first" in chat.host.requests[0].prompt


def test_upstreams_timeout_cancels_a_sidekick_and_the_prompt_goes_on(real, configure):
    configure(sidekick={"model": "acme/small", "timeout_ms": 2000})
    chat = real(host=ScriptedHost(hang))
    if "ctx-aug" not in {command.name for command in chat.session.handshake().commands}:
        pytest.skip(f"Magic Context {find_runtime().copy.version} has no sidekick")
    assert chat.command("ctx-aug", "--tools why?").prompts == ("--tools why?",)
    request = eventually(lambda: chat.host.requests)[0]
    assert request.cancelled.wait(PATIENCE)
    assert (request.role, request.prompt) == ("sidekick", "--tools why?")
    assert [tool.name for tool in request.tools] == ["ctx_search"]
