import re
import stat

import pytest

from magic_hermes_governor.conversation import save_handoff
from testbed.chat import KEY, Chat

from ..support import run_json


@pytest.fixture(autouse=True)
def at_home(home, monkeypatch):
    monkeypatch.chdir(home)


def test_a_brief_has_goal_rules_state_and_notes_with_refs_that_expand():
    chat = Chat()
    chat.say("Port the billing daemon to Rust.")
    chat.say(f"Here is the plan. Never commit {KEY} to the repository.")
    for number in range(60):
        chat.say(f"Do part {number}.", f"Part {number} is done.", output="ok", path=f"{number}.rs")
    chat.tool("ctx_note", content="The retry loop is untested.")

    brief = chat.conversation.handoff("Finish it")

    assert "## Goal\n- Finish it\n- First request: Port the billing daemon to Rust." in brief
    assert f"the plan. Never commit [redacted] to the repository. [{chat.ref(3)}]" in brief
    assert f"- User: Do part 59. [{chat.ref(241)}]\n- Assistant: Part 59 is done." in brief
    assert "- read_file 59.rs" in brief and "## Open notes\n- The retry loop is untested." in brief
    assert "Part 20 is done" not in brief and len(brief) < 4_000
    assert all(run_json("expand", ref)["text"] for ref in re.findall(r"\[(m\w{12})\]", brief))


@pytest.mark.parametrize("padding", range(860, 900, 8))
def test_a_key_at_the_edge_of_an_excerpt_is_not_left_half_visible(padding):
    chat = Chat()
    chat.say(f"{'x' * padding} {KEY}", f"{'y' * padding} {KEY}", output="ok", path=KEY)
    assert "sk-proj" not in chat.conversation.handoff("")


def test_each_brief_gets_a_private_file_of_its_own(tmp_path):
    paths = {save_handoff("odd \ud800 text", tmp_path / "briefs") for _ in range(2)}
    assert [stat.S_IMODE(path.stat().st_mode) for path in paths] == [0o600, 0o600]
