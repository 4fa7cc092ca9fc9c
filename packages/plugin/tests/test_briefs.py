"""/ctx-why, /ctx-handoff, and what `redact` keeps out of the journal."""

import re
import stat
import zlib
from types import SimpleNamespace

import pytest

from magic_hermes.hermes import hooks
from magic_hermes.hermes.fail_open import logger
from magic_hermes.profile.settings import Settings
from magic_hermes_governor.conversation import explain, handoff

from .rig import KEY, Chat, log_lines, run_json


@pytest.fixture(autouse=True)
def at_home(home, monkeypatch):
    monkeypatch.chdir(home)


def test_why_names_each_thing_given_with_its_reason_also_after_a_restart():
    earlier = Chat("earlier")
    earlier.say("Our invoices are archived in the glacier bucket.")
    earlier.remember("The host is walrus.")
    chat = Chat()
    assert explain.explain(chat.conversation).startswith("No request has been answered")
    chat.tool("ctx_note", content="Call Ann.")
    chat.conversation.governor.request_fold("flush")
    chat.say("Where are the invoices archived?")
    chat.restart()

    assert re.fullmatch(
        rf"""The last request: \d+ of 100,000 tokens \(0%\), 0 cached
  system prompt \d+, messages \d+
Scope: profile \(this Hermes profile, outside a project\)
Memories, the scope's newest that fit:
  #1 CONSTRAINTS The host is walrus.
Open notes of this conversation:
  #2 Call Ann.
Hints, for sharing rare words with your message:
  {earlier.ref(1)} \(user, [\d-]+; for: invoices, archived\) Our invoices are archived .*
Last fold: at message 1, from \d+ to \d+ tokens \(cause: flush\)
  because /ctx-flush asked for it""",
        explain.explain(chat.conversation),
    )
    chat.say("Thanks.")
    assert "none, as nothing new bore on it\n  (1 from earlier" in explain.explain(
        chat.conversation
    )


def test_a_brief_has_goal_rules_state_and_notes_with_refs_that_expand():
    chat = Chat()
    chat.say("Port the billing daemon to Rust.")
    chat.say(f"Here is the plan. Never commit {KEY} to the repository.")
    for number in range(60):
        chat.say(f"Do part {number}.", f"Part {number} is done.", output="ok", path=f"{number}.rs")
    chat.tool("ctx_note", content="The retry loop is untested.")

    brief = handoff.brief(chat.transcript, chat.conversation.backend.open_notes(), "Finish it")

    assert "## Goal\n- Finish it\n- First request: Port the billing daemon to Rust." in brief
    assert f"- Never commit [redacted] to the repository. [{chat.ref(3)}]" in brief
    assert f"- User: Do part 59. [{chat.ref(241)}]\n- Assistant: Part 59 is done." in brief
    assert "- read_file 59.rs" in brief and "## Open notes\n- The retry loop is untested." in brief
    assert "part 20" not in brief and len(brief) < 1_500
    assert all(run_json("expand", ref)["text"] for ref in re.findall(r"\[(m\w{12})\]", brief))


@pytest.mark.parametrize("padding", range(860, 900, 8))
def test_a_key_at_the_edge_of_an_excerpt_is_not_left_half_visible(padding):
    chat = Chat()
    chat.say(f"{'x' * padding} {KEY}", f"{'y' * padding} {KEY}", output="ok", path=KEY)
    assert "sk-proj" not in handoff.brief(chat.transcript, [])


def test_each_brief_gets_a_private_file_of_its_own(tmp_path):
    paths = {handoff.save("odd \ud800 text", tmp_path / "briefs") for _ in range(2)}
    assert [stat.S_IMODE(path.stat().st_mode) for path in paths] == [0o600, 0o600]


def stored(chat):
    bodies = [zlib.decompress(body) for (body,) in chat.journal.query("SELECT body FROM messages")]
    return repr([bodies, chat.journal.query("SELECT * FROM state")])


def test_the_journal_is_exact_by_default():
    chat = Chat()
    chat.say(f"Use {KEY}.")
    assert chat.tool("ctx_expand", message=1) == f"Use {KEY}."


def test_redact_masks_the_journal_and_leaves_requests_and_alignment_alone():
    chat = Chat(redact=True, window=64_000)
    chat.say(f"Always use {KEY}.", f"Using {KEY}.", output=f'{{"out": "a\\n{KEY}"}}', path=KEY)
    refs, before = [entry.ref for entry in chat.transcript.entries], chat.say("Go on.")
    chat.restart()
    after = chat.say("Go on.")

    assert after.extends(before) and after.texts[0] == f"Always use {KEY}."
    assert [entry.ref for entry in chat.transcript.entries[:4]] == refs
    assert chat.journal.query("SELECT count(*) FROM messages") == [(8,)]
    assert chat.tool("ctx_expand", message=3) == '{"out": "a\\n[redacted]"}'
    assert chat.tool("ctx_search", query=KEY[8:]).startswith("Nothing matches")

    chat.say("Read it.", output=log_lines(1_000))
    chat.conversation.governor.request_fold("flush")
    assert "Always use [redacted]." in chat.say("Go on.").text
    assert "sk-proj" not in stored(chat)


def test_the_log_is_masked(caplog, monkeypatch):
    monkeypatch.setattr(logger, "filters", [])
    hooks.register(SimpleNamespace(register_hook=lambda *_: None))
    logger.warning("the provider refused %s", KEY)
    assert caplog.messages == ["the provider refused [redacted]"]


def test_a_notice_is_masked():
    chat, told = Chat(), []
    chat.conversation.tell_user = told.append
    chat.conversation.notify(f"the provider refused {KEY}")
    assert told == ["magic-hermes: the provider refused [redacted]"]


@pytest.mark.parametrize(("typed", "meant"), [(True, True), ("on", True), ("No", False)])
def test_a_switch_is_read_as_either_yaml_reads_it(typed, meant):
    settings = Settings.from_config({"magic_hermes": {"redact": typed, "hints": typed}})
    assert (settings.redact, settings.hints, settings.problems) == (meant, meant, ())
