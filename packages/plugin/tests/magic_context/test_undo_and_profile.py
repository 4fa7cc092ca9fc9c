"""What a real historian learns: from whom, and what an undo takes back."""

import pytest

import magic_hermes_bridge as bridge

pytestmark = pytest.mark.upstream

FACTS = "<facts><CONSTRAINTS>\n* Deploys need two approvals.\n</CONSTRAINTS></facts>"
OBSERVED = "<user_observations>\n* Likes short answers.\n</user_observations>"


def learning(runner, lesson):
    return lambda call: runner.summarise(call).replace("</output>", f"{lesson}</output>")


def until_summarised(chat, query):
    """A wrap-up learns nothing from its last chunk, so the historian has to start by itself."""
    before = query("SELECT count(*) FROM compartments")
    for n in range(60):
        chat.say(f"Case {n}. " + " ".join(f"Step {n}-{k} was checked." for k in range(150)))
        chat.conversation._backend.wait_for_background(60)
        if query("SELECT count(*) FROM compartments") != before:
            return n + 1
    raise AssertionError("the historian never ran")


def test_a_deep_undo_takes_back_what_was_learnt_and_keeps_older_notes(on_upstream, runner, query):
    runner.script, chat = learning(runner, FACTS), on_upstream(window=40_000)
    chat.say("Hello.")
    chat.tool("ctx_note", action="write", content="Audit the moorings.")
    chat.say("One more thing.")
    chat.say("This is undone.")
    chat.tool("ctx_note", action="write", content="Sell the boat.")
    turns = until_summarised(chat, query)
    active = "SELECT content FROM memories WHERE status = 'active'"
    assert query(active) == [("Deploys need two approvals.",)]
    chat.undo(turns + 1)
    assert "two approvals" not in chat.say("Start over.").text
    assert query(active) == []
    notes = chat.tool("ctx_note", action="read")
    assert notes.count("moorings") == 1
    assert "boat" not in notes
    until_summarised(chat, query)
    assert query(active) == [("Deploys need two approvals.",)]


@pytest.mark.parametrize(("user", "is_owner"), [("", True), ("telegram:2", False)])
def test_the_profile_is_learnt_from_and_shown_to_owners_only(
    on_upstream, runner, query, user, is_owner
):
    bridge.user_config_path().write_text('{"embedding": {"provider": "off"}, "dreamer": {}}')
    on_upstream("first").say("Hello.")
    columns = "content, status, promoted_at, created_at, updated_at"
    query(f"INSERT INTO user_memories ({columns}) VALUES ('Has diabetes.', 'active', 1, 1, 1)")
    runner.script, chat = learning(runner, OBSERVED), on_upstream(user=user, window=40_000)
    assert ("diabetes" in chat.say("Hello.").text) == is_owner
    until_summarised(chat, query)
    assert bool(query("SELECT * FROM user_memory_candidates")) == is_owner
