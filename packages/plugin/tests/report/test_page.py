import re
from pathlib import Path

import pytest

from magic_hermes.magic_context.rendered import INJECTED_MEMORIES
from magic_hermes.report.data import Memory, read_report_data
from magic_hermes_governor.memory import journal_store
from testbed.chat import KEY, Chat, log_lines

from ..support import files_under, run, run_json


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def page(*words):
    return Path(run_json("report", *words)["path"]).read_text()


def memories_of(chat):
    store = journal_store(chat.journal, chat.conversation.viewer)
    return read_report_data(chat.journal, "chat", store, with_others=False).memories


def test_it_writes_one_private_file_and_nothing_else(home):
    chat = Chat("../a b", window=20_000)
    for number in range(8):
        chat.say(f"Job {number}", output=log_lines(300))
    before = files_under(home)
    done = run_json("report")
    path = chat.home / "magic-hermes" / "reports" / "magic-hermes-..-a-b.html"
    counts = {"requests": 16, "folds": len(chat.fold_causes), "memories": 0, "proposals": 0}
    assert done == {"path": str(path), "session": "../a b", **counts}
    assert path.stat().st_mode & 0o777 == 0o600
    assert re.findall(r"<b>([a-z]+)</b>", path.read_text()) == chat.fold_causes != []
    cost = run_json("status")["cost"]["tokens"]
    assert f"as much as {cost:,} input tokens" in path.read_text()
    assert path.parent.stat().st_mode & 0o777 == 0o700 and not list(Path().glob("*.html"))
    assert files_under(home) == {**before, path.parent: False, path: path.read_bytes()}


def test_a_key_is_masked_even_where_the_text_is_cut_through_it():
    Chat().say(f"{'word ' * 24}{KEY} \ud83d\0")
    assert KEY[:12] not in page()
    assert "word [redacted] \ufffd\ufffd</h1>" in page()


def test_memories_in_the_prompt_are_told_from_those_saved_since():
    Chat("earlier").remember("Deploy on Fridays.")
    chat = Chat()
    chat.say("hello")
    chat.remember("Use tabs.")
    assert memories_of(chat) == [
        Memory(1, "CONSTRAINTS", "Deploy on Fridays.", True),
        Memory(2, "CONSTRAINTS", "Use tabs.", False),
    ]


def test_magic_contexts_memories_are_sent_if_it_injected_them():
    chat = Chat()
    chat.say("hello")
    chat.remember("Keep a < b.")
    chat.remember("Use tabs.")
    request = chat.transcript.last_event("request").body
    chat.transcript.log("request", request | {"backend": "magic-context"})
    chat.transcript.set_state(INJECTED_MEMORIES, "<NAMING>\n#1: Keep a &lt; b.\n</NAMING>")
    chat.transcript.flush()
    assert [memory.is_sent for memory in memories_of(chat)] == [True, False]


def test_other_conversations_are_left_out_unless_asked_for():
    chat, other = Chat(), Chat("other")
    chat.say("Port the billing daemon to Rust.", "The daemon is ported.")
    other.say("Draft a letter about my divorce.", "Shall I name your lawyer?")
    other.remember("The hearing is in May.")
    other.tool("ctx_note", content="Ask about custody.")
    alone, with_others = page("chat"), page("chat", "--with-others")
    assert "The daemon is ported." in alone
    for private in ("divorce", "lawyer", "hearing", "custody"):
        assert private not in alone and private in with_others


def test_no_bar_stands_for_a_cache_that_was_not_used():
    Chat().say("hello")
    assert "reported no cached tokens" in page() and 'id="cache"' not in page()


def test_personal_memories_are_left_out():
    chat = Chat()
    chat.remember("I am allergic to peanuts.", "PERSONAL")
    assert "peanuts" in chat.say("hello").system and "peanuts" not in page()


def test_a_long_conversation_keeps_its_peak_in_a_small_page():
    chat = Chat()
    chat.say("hello")
    request = chat.transcript.last_event("request").body
    for number in range(5_000):
        chat.transcript.log("request", request | {"tokens": 99_999 if number == 1_234 else 900})
    chat.transcript.flush()
    html = page()
    assert html.count('class="request"') <= 300
    assert ": 99,999 tokens" in html


def test_an_imported_or_missing_conversation_is_explained():
    assert "there is no conversation" in run("report").err
    Path("chat.json").write_text('[{"role": "user", "content": "hello"}]')
    run_json("import", "chat.json", "--session", "s")
    html = page("s")
    assert "1 message. No request is on record" in html and "<dt>" not in html
    assert re.findall(r"<h2>([\w ]+)", html) == ["Recap"]
    assert "there is no session 'typo'" in run("report", "typo").err
    assert "there is no folder" in run("report", "-o", "gone/report.html").err
