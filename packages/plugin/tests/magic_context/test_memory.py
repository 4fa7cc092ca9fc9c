"""What is current, in conversations under a real Magic Context."""

import pytest

from magic_hermes.magic_context.memories import take_over
from testbed.chat import Chat
from testbed.corrections import failures, read_cases

from ..support import run_json
from .test_undo_and_profile import FACTS, learning, until_summarised

pytestmark = pytest.mark.upstream


@pytest.fixture(autouse=True)
def at_home(home, monkeypatch):
    monkeypatch.chdir(home)


def test_no_stale_value_is_offered_without_its_correction(on_upstream):
    cases = read_cases()
    stale, missed = failures(cases, on_upstream)
    assert stale == []
    assert len(missed) <= 0.1 * sum(bool(case.current) for case in cases), missed


def test_its_block_is_rebuilt_for_a_resume_and_a_correction_only(on_upstream):
    other, chat = on_upstream("other"), on_upstream()
    other.say("Hello.")
    other.remember("The host is birch.")
    before = chat.say("Hello.")
    other.remember("Deploy on Fridays.")
    assert chat.say("Go on.").extends(before)

    chat.restart()
    resumed = chat.say("Go on.")
    assert "Fridays" in resumed.text
    chat.restart()
    assert chat.say("Go on.").extends(resumed)

    other.tool("ctx_memory", action="update", ids=[1], content="The host is cedar.")
    corrected = chat.say("Go on.").text
    assert "cedar" in corrected and "birch" not in corrected
    assert chat.fold_causes == ["resume", "forget"]


def test_the_model_saves_finds_and_forgets_a_personal_memory(on_upstream, tmp_path, monkeypatch):
    chat = on_upstream()
    chat.say("Hello.")
    assert chat.remember("I am allergic to peanuts.", "PERSONAL").startswith("Saved memory #1 ")
    monkeypatch.chdir(tmp_path)
    project = on_upstream("project")
    assert "#1 PERSONAL I am allergic" in project.say("Hello.").system
    assert "peanuts" in project.tool("ctx_search", query="allergic")
    project.tool("ctx_memory", action="archive", ids=[1])
    assert "peanuts" not in project.say("Go on.").text


def test_the_historians_memory_has_its_name_and_outlasts_the_backend(on_upstream, runner, query):
    runner.script, chat = learning(runner, FACTS), on_upstream(window=40_000)
    chat.say("Hello.")
    until_summarised(chat, query)
    [change] = run_json("memories", "--changes")
    assert (change["action"], change["author"], change["session"]) == ("saved", "historian", "chat")
    take_over(chat.journal, chat.conversation.viewer, chat.conversation.viewer.readable)
    assert "two approvals" in Chat().say("Go on.").system


@pytest.mark.parametrize("session", ["chat", "chat-0a1b2c"], ids=["first", "after a rewind"])
def test_a_memory_that_no_turn_has_met_yet_names_its_conversation(on_upstream, query, session):
    chat = on_upstream()
    chat.say("Hello.")
    chat.remember("The host is birch.")
    query("UPDATE memories SET source_type = 'historian', source_session_id = ?", session)
    with chat.journal.transaction() as db:
        db.execute("DELETE FROM facts")
        db.execute("DELETE FROM fact_versions")
    [change] = run_json("memories", "--changes")
    assert (change["author"], change["session"]) == ("historian", "chat")


def test_its_own_hints_bring_back_no_summarised_value_that_was_corrected(on_upstream, query):
    chat = on_upstream(window=40_000)
    chat.say("The upload size limit of the gallery is 10 MB.")
    chat.say("That is too low, make it 50.")
    until_summarised(chat, query)
    asked = chat.say("gallery upload size limit")
    assert "10 MB" in str(query("SELECT auto_search_hint_decisions FROM session_meta"))
    assert "<ctx-search-hint>" not in asked.prompt
    assert "make it 50" in asked.text
