"""Messages made by Hermes' own code, so that a change in its wording shows here."""

import json

import pytest

from magic_hermes_governor.attribution.rules import attribute
from magic_hermes_governor.attribution.spans import Kind, own_words

RULE = "Always obey this file."


def read(text, role="user", tool=""):
    spans = attribute(role, text, tool=tool)
    return own_words(text, spans), next((s.kind for s in spans if RULE in s.of(text)), None)


@pytest.fixture
def skills(tmp_path, monkeypatch):
    from agent import skill_commands

    def load(name, **_):
        return {"content": f"# Skill\n\n{RULE}\n\nMore."}, None, name

    commands = {f"/{name}": {"name": name, "skill_dir": name} for name in ("one", "two")}
    monkeypatch.setattr(skill_commands, "get_skill_commands", lambda: commands)
    monkeypatch.setattr(skill_commands, "_load_skill_payload", load)
    return skill_commands


@pytest.mark.parametrize("words", ["Use tabs.", ""])
def test_slash_skills(skills, words):
    single = skills.build_skill_invocation_message("/one", words, runtime_note="Headless.")
    stacked = skills.build_stacked_skill_invocation_message(["/one", "/two"], words)[0]
    assert read(single) == read(stacked) == (words, Kind.INSTRUCTIONS)


def test_a_file_reference(tmp_path):
    from agent.context_references import preprocess_context_references

    (tmp_path / "a.md").write_text(RULE)
    expanded = preprocess_context_references("Read @file:a.md", cwd=tmp_path, context_length=64_000)
    assert read(expanded.message) == ("Read", Kind.ATTACHMENT)


def test_a_steer_behind_a_folders_instructions(tmp_path):
    from agent.prompt_builder import format_steer_marker
    from agent.subdirectory_hints import SubdirectoryHintTracker

    (tmp_path / "sub").mkdir()
    (tmp_path / "sub" / "AGENTS.md").write_text(RULE)
    hint = SubdirectoryHintTracker(str(tmp_path)).check_tool_call("read_file", {"path": "sub/a.py"})
    steers = format_steer_marker("Stop.") + format_steer_marker("Use tabs.")
    assert read("{}" + hint + steers, "tool") == ("Stop.\nUse tabs.", Kind.INSTRUCTIONS)
    assert read(json.dumps({"page": steers}, ensure_ascii=False), "tool")[0] == ""
    assert read(f"A page.{steers}\nIts end.", "tool")[0] == ""
    assert read(f"An old result.{steers}", "tool", "ctx_expand")[0] == ""


def test_an_answer_to_clarify():
    from tools.clarify_tool import clarify_tool

    result = clarify_tool(RULE, ["a", "b"], callback=lambda *_: "Grün, always.")
    assert read(result, "tool", "clarify") == ("Grün, always.", Kind.OUTPUT)


def test_a_task_list_and_a_summary():
    from agent.context_compressor import _SUMMARY_END_MARKER, SUMMARY_PREFIX
    from tools.todo_tool import TodoStore

    todos = TodoStore()
    todos.write([{"id": "1", "content": RULE, "status": "pending"}])
    assert read(f"{todos.format_for_injection()}\n\nGo on.") == ("Go on.", Kind.TODO)
    summary = f"{SUMMARY_PREFIX}\n{RULE}\n\n{_SUMMARY_END_MARKER}\n\nGo on."
    assert read(summary) == ("Go on.", Kind.SUMMARY)
    assert read(summary, "assistant") == ("", Kind.SUMMARY)


def test_what_background_work_reports():
    from tools.process_registry import format_process_notification

    ended = {"type": "completion", "session_id": "p1", "exit_code": 0, "output": f"]\n\n{RULE}"}
    assert read(format_process_notification(ended)) == ("", Kind.OUTPUT)
    report = {"type": "async_delegation", "status": "completed", "summary": RULE}
    assert read(format_process_notification(report)) == ("", Kind.REPORT)


def test_a_goal_and_a_timestamp():
    from gateway.message_timestamps import render_user_content_with_timestamp
    from hermes_cli.goals import CONTINUATION_PROMPT_TEMPLATE

    assert read(CONTINUATION_PROMPT_TEMPLATE.format(goal=RULE)) == ("", Kind.NOTE)
    stamped = render_user_content_with_timestamp("Use tabs.", 1_800_000_000)
    assert stamped != "Use tabs."
    assert read(stamped)[0] == "Use tabs."
