import json
import subprocess

import pytest

from magic_hermes_bridge import (
    Model,
    find_runtime,
    list_commands,
    project_directory,
    store_path,
    tool_schemas,
)

from .support import PROMPT, parts, prose, query, text_of

pytestmark = pytest.mark.upstream
TOOLS = {"ctx_expand", "ctx_memory", "ctx_note", "ctx_reduce", "ctx_search"}


def extends(render, earlier):
    same = render.messages[: len(earlier.messages)] == earlier.messages
    return same and render.system_prompt == earlier.system_prompt


def test_schemas_are_the_live_ones_and_need_no_store(real):
    schemas, commands = tool_schemas(find_runtime()), list_commands(find_runtime())
    assert not store_path().exists()
    handshake = real().session.handshake()
    assert {schema.name for schema in schemas} == TOOLS
    assert (schemas, commands) == (handshake.tools, handshake.commands)
    assert {"ctx-status", "ctx-flush", "ctx-wrapup", "ctx-recomp"} <= {c.name for c in commands}


def test_a_request_has_guidance_memory_blocks_tags_and_time_markers(real):
    chat = real()
    first = chat.turn("Hello.")
    assert first.system_prompt.startswith(PROMPT)
    assert "ctx_reduce" in first.system_prompt
    assert [each.entry_id for each in first.messages] == [None, None, chat.branch[0].id]
    assert text_of(first.messages[-1]) == "§1§ Hello."
    chat.clock += 3 * 3600 * 1000
    assert "+3h" in text_of(chat.ask("Back again.").messages[-1])
    assert chat.branch[0].message == {"role": "user", "content": parts("Hello.")}
    assert query("SELECT DISTINCT harness FROM tags") == [("hermes",)]


def test_requests_extend_each_other_across_restarts(real, pool):
    chat = real()
    odd = "nul \0, separator \u2028, 漢字, 🦀"
    last = chat.ask(f"Look: {odd}")
    chat.tool_step(odd, path=odd)
    image = {"type": "image", "data": "aGk=", "mimeType": "image/png"}
    for step in range(3):
        assert extends(render := chat.render(), last)
        chat.reply(f"See § 12, part {step}. ")
        chat.add(role="user", content=[*parts("And this?"), image], vendor={"x": 1})
        assert extends(last := chat.render(), render)
        pool.close()
    assert text_of(last).count(odd) == 2
    assert last.messages[-1].message["content"][-1] == image
    assert last.messages[-1].message["vendor"] == {"x": 1}


def test_a_lone_surrogate_does_not_change_a_request(real, pool):
    chat = real()
    chat.ask("half \ud83d of a pair")
    chat.tool_step("and \udc00 here")
    first = chat.render()
    assert chat.render() == first
    pool.close()
    assert chat.render() == first


def test_a_reduction_waits_for_a_flush(real, configure):
    configure(protected_tags=1)
    chat = real()
    chat.ask("Read it.")
    result = chat.tool_step("bulky output")
    before = chat.render()
    chat.reply()
    chat.turn("Next.")
    tag = text_of(next(each for each in before.messages if each.entry_id == result.id)).split("§")[
        1
    ]
    assert not chat.tool("ctx_reduce", drop=tag).is_error
    assert extends(chat.turn("And next."), before)
    assert "Flushed 1" in chat.command("/ctx-flush").text
    assert "bulky output" not in text_of(chat.ask("Go on."))


def test_reminders_and_nudges_outlive_the_sidecar(real, pool):
    chat = real(model=Model("scripted", "large", 300_000, 8_000))
    chat.ask("Read everything.")
    for number in range(90):
        chat.tool_step(prose(f"file{number}", 170), path=f"{number}.py")
        chat.render()
        if number == 85:
            pool.close()  # Upstream measures what could be dropped only when its cache is cold.
    chat.reply()
    render = chat.ask("Now fix it.")
    results = [each for each in render.messages if each.message["role"] == "toolResult"]
    assert any("<system-reminder>" in text_of(each) for each in results)
    nudge, question = render.messages[-2:]
    assert (nudge.entry_id, question.entry_id) == (None, chat.branch[-1].id)
    assert "ctx_reduce" in text_of(nudge)
    pool.close()
    assert chat.render() == render


def test_auto_search_hints_at_a_memory_that_is_not_in_view(real, configure):
    configure(memory={"auto_search": {"enabled": True, "score_threshold": 0.3}})
    chat = real()
    chat.turn("Hello.")
    real(name="other").remember("Staging deploys need the zeppelin token rotated.")
    assert "<ctx-search-hint>" in text_of(chat.ask("staging deploys zeppelin token").messages[-1])


def test_a_note_is_brought_up_after_a_summary(real):
    chat = real()
    chat.turns(8)
    chat.tool("ctx_note", action="write", content="Revisit the retry limit.")
    assert chat.compact().progressed
    requests = [chat.turn(f"Step {step}.") for step in range(3)]
    assert "deferred note" in text_of(requests[-1])


def test_with_compaction_off_memory_works_and_nothing_is_tagged(real, configure):
    configure(compaction={"enabled": False})
    if "ctx_reduce" in {schema.name for schema in tool_schemas(find_runtime())}:
        assert find_runtime().copy.series == "0.33", "only 0.33 lacks the setting"
        return
    real(name="other").remember("Tabs are forbidden.")
    render = real().ask("Hello.")
    assert text_of(render.messages[-1]) == "Hello."
    assert "Tabs are forbidden." in text_of(render)


def test_bad_arguments_give_a_result_that_the_model_can_read(real):
    chat = real()
    assert chat.tool("ctx_search", query=5).is_error
    assert chat.tool("ctx_memory", action="write").is_error
    assert chat.tool("todowrite", todos=[]).is_error


def test_an_overflow_teaches_upstream_the_real_limit(real):
    chat = real()
    chat.ask("Hello.")
    error = json.dumps({"message": "This model's maximum context length is 32768 tokens."})
    chat.session.report_overflow(chat.branch, error)
    state = query("SELECT detected_context_limit, needs_emergency_recovery FROM session_meta")
    assert state == [(32768, 1)]


@pytest.mark.parametrize("dotfiles", [False, True])
def test_memory_works_at_home_and_stays_in_its_scope(real, home, dotfiles):
    if dotfiles:
        subprocess.run(["git", "init", "-q", home], check=True)
        subprocess.run(["git", "-C", home, "commit", "-qm", "Start", "--allow-empty"], check=True)
    real(project=home).remember("The cat is called Biscuit.")
    assert "Biscuit" in text_of(real(project=home, name="later").ask("Hello."))
    elsewhere = project_directory(home, home / ".hermes" / "profiles" / "work")
    assert "Biscuit" not in text_of(real(project=elsewhere, name="work").ask("Hello."))
