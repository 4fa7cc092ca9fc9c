"""What we assume of Hermes holds for the one that runs these tests, and a change is noticed."""

import ast
import inspect
import json
import re

import pytest

from magic_hermes.hermes import assumptions, internals
from magic_hermes.hermes.assumptions import PRIVATE_MEMBERS, check_assumptions
from magic_hermes_governor.attribution import Kind, attribute, own_words


def broken():
    return {name: problem for name, problem in check_assumptions() if problem}


def test_every_assumption_holds():
    assert broken() == {}


def test_every_private_member_that_we_use_is_checked():
    tree = ast.parse(inspect.getsource(internals))
    attributes = {n.attr for n in ast.walk(tree) if isinstance(n, ast.Attribute)}
    imported = {n.name for n in ast.walk(tree) if isinstance(n, ast.alias)}
    strings = {str(n.value) for n in ast.walk(tree) if isinstance(n, ast.Constant)}
    used = {name for name in attributes | imported | strings if re.fullmatch(r"_[a-z]\w+", name)}
    checked = {name for each in PRIVATE_MEMBERS.values() for name in re.split("[ |]", each.names)}
    assert "_emit_warning" in used
    assert used - checked == {"_current_frames", "_getframe", "_fields"}  # which are Python's


def test_a_renamed_member_is_named_with_what_is_lost(monkeypatch):
    source = assumptions._source
    monkeypatch.setattr(
        assumptions,
        "_source",
        lambda files: source(files).replace("_emit_warning", "_emit_warnings"),
    )
    assert broken() == {
        "warnings": "Hermes has no _emit_warning, so our notices reach only the log"
    }


@pytest.mark.parametrize(
    ("member", "value", "name"),
    [
        ("agent.prompt_builder.STEER_MARKER_CLOSE", "[END]", "steers"),
        ("hermes_cli.goals.CONTINUATION_PROMPT_TEMPLATE", "Keep going: {goal}", "wake_ups"),
        ("toolsets.resolve_toolset", lambda _: ["terminal"], "tools"),
        ("tools.memory_tool.MemoryStore._render_block", lambda *_: "About: Ann", "user_profile"),
        ("tools.clarify_tool.clarify_tool", None, "answers"),
    ],
)
def test_a_change_of_wording_is_named(monkeypatch, member, value, name):
    monkeypatch.setattr(member, value)
    assert list(broken()) == [name]


def test_a_steer_counts_only_at_the_end_of_a_result():
    from agent.prompt_builder import format_steer_marker

    def words(text, tool=""):
        return own_words(text, attribute("tool", text, tool=tool))

    steers = format_steer_marker("Stop.") + format_steer_marker("Use tabs.")
    assert words("{}" + steers) == "Stop.\nUse tabs."
    assert words(json.dumps({"page": steers}, ensure_ascii=False)) == ""
    assert words(f"A page.{steers}\nIts end.") == ""
    assert words(f"An old result.{steers}", "ctx_expand") == ""


def test_a_summary_in_the_assistants_role_is_not_the_assistants_word():
    from agent.context_compressor import SUMMARY_PREFIX

    assert attribute("assistant", f"{SUMMARY_PREFIX}\nIt went well.")[0].kind is Kind.SUMMARY
