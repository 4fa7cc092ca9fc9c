"""What the test extension's children and commands ask of the host."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from magic_hermes_bridge import (
    ChildResult,
    ChildToolCall,
    Entry,
    Notice,
    PiUsage,
    SessionInfo,
    SidecarTimeout,
    ToolResult,
)

from .support import PATIENCE, ScriptedHost, eventually, hang, parts


@pytest.mark.parametrize("channel", [{}, {"stdin": True}, {"rpc": True}])
def test_a_child_gets_its_request_and_gives_pis_events(probe, tmp_path, channel):
    system = tmp_path / "system.txt"
    system.write_text("# Historian\nSummarise.")
    call = ChildToolCall("read", {"path": "a"}, ToolResult("text"))
    answer = ChildResult("one\u2028line", tool_calls=[call], usage=PiUsage(7, 3, 2))
    chat = probe(host=ScriptedHost(lambda _: answer))
    flags = ["--system-prompt", str(system), "--model", "acme/small", "--tools", "read,ls"]
    ran = chat.act("child", prompt="--model", flags=flags, **channel)
    (request,) = chat.host.requests
    assert (request.role, request.prompt, request.model) == ("historian", "--model", "acme/small")
    assert (request.tool_names, request.max_output_tokens) == (("read", "ls"), 900)
    assert (request.session_id, request.cwd) == ("chat", chat.session.project)
    step, result, final = ran["events"][-1]["messages"]
    assert (step["content"][0]["name"], result["isError"]) == ("read", False)
    assert (final["content"], final["stopReason"]) == (parts("one\u2028line"), "stop")
    assert final["usage"]["totalTokens"] == 12
    assert (ran["events"][0]["type"] == "response") == ("rpc" in channel)


def test_a_host_that_raises_fails_only_the_child(probe):
    chat = probe(host=ScriptedHost(lambda _: 1 / 0))
    final = chat.act("child", prompt="Go.")["events"][-1]["messages"][-1]
    assert final["stopReason"] == "error"
    assert final["errorMessage"].startswith("aborted: ZeroDivisionError")


def test_a_kill_cancels_that_child_and_no_other(probe):
    chat = probe(host=ScriptedHost(hang))
    chat.act("background", prompt="patient")
    assert chat.act("child", prompt="hasty", killAfter=100) == {"events": [], "signal": "SIGTERM"}
    eventually(lambda: len(chat.host.requests) == 2)
    cancelled = {request.prompt: request.cancelled for request in chat.host.requests}
    assert cancelled["hasty"].wait(PATIENCE)
    assert not cancelled["patient"].is_set()


def test_background_work_reaches_its_own_host_even_after_a_close(probe):
    release = threading.Event()
    chat = probe(host=ScriptedHost(lambda _: release.wait(PATIENCE) and ChildResult("ok")))
    other = probe(name="other")
    assert not chat.session.is_busy()
    chat.act("background", prompt="Go.")
    chat.session.close()
    other.ask("Hello.")
    assert chat.session.is_busy()
    assert not other.session.is_busy()
    release.set()
    assert chat.session.wait_idle(PATIENCE)
    assert chat.host.notices.get(timeout=PATIENCE) == Notice("finished")
    assert other.host.notices.empty()


def test_a_slow_command_holds_up_neither_its_childs_tools_nor_the_chat(probe):
    def dream(request):
        assert [tool.name for tool in request.tools] == ["ctx_flag"]
        assert request.call_tool("ctx_withheld", {}).is_error
        assert rendered.wait(PATIENCE)
        return ChildResult(request.call_tool("ctx_flag", {}).text)

    rendered = threading.Event()
    progress = []
    chat = probe(host=ScriptedHost(dream))
    with ThreadPoolExecutor() as threads:
        command = threads.submit(chat.command, "ctx-dream", "Dream.", on_notice=progress.append)
        eventually(lambda: progress)
        chat.ask("Hello.")
        rendered.set()
    assert progress == [Notice("starting", "info", "/ctx-dream")]
    assert (command.result().text, command.result().prompts) == ("starting", ("true",))
    (request,) = chat.host.requests
    assert request.role == "dreamer"
    assert request.call_tool("ctx_flag", {}) == ToolResult("This task has ended.", is_error=True)


def test_a_command_that_is_given_up_cancels_its_child(probe):
    def interrupt(_):
        eventually(lambda: chat.host.requests)
        raise SidecarTimeout("Given up.")

    chat = probe(host=ScriptedHost(hang))
    with pytest.raises(SidecarTimeout):
        chat.command("ctx-dream", "Dream.", on_notice=interrupt)
    assert chat.host.requests[0].cancelled.wait(PATIENCE)


def test_past_conversations_come_from_the_host(probe, project):
    class Historied(ScriptedHost):
        def list_sessions(self):
            return [SessionInfo("past", project, 5)]

        def load_session(self, session_id):
            message = {"role": "user", "content": session_id * 250}
            return (Entry(f"m{number}", number, message) for number in range(3000))

    assert probe(host=Historied()).act("history") == {
        "session": {"id": "past", "path": "past", "cwd": str(project), "modified": 5},
        "entries": 3000,
    }
