"""With no model to write a checkpoint, the digest quotes what was said and run, and judges none."""

import pytest

from magic_hermes_governor.activity.dialogue import Utterance
from magic_hermes_governor.activity.replies import Reply, fit_replies
from magic_hermes_governor.fitting.overflow import fit_words
from magic_hermes_governor.tokens import text_tokens

from ..support import Chat, filler
from .work import call, much_later, patch, run

STARTED = {"output": "Background process started", "session_id": "proc_7f", "exit_code": 0}


@pytest.fixture
def chat(tmp_path):
    return Chat(tmp_path / "journal.db")


def start_server():
    return call("terminal", STARTED, command="make serve", background=True)


def test_a_closing_reply_and_a_commit_stay(chat):
    undone = "I took the cache out again: it served stale prices. Do not retry it."
    commit = run("git add -A && git commit -F msg", "[main 3fa9c21] Remove the cache\n 1 file")
    chat.turn("Add a cache", patch("a.py", "x", "y"), commit, reply=undone)
    chat.turn(
        "And the docs", run("git commit -qam 'Explain prices'"), run("git commit -m 'No'", "", 1)
    )
    text = much_later(chat)
    assert text.index("user: Add a cache") < text.index(f"assistant: {undone}")
    assert "## Commits\n[5] 3fa9c21 Remove the cache\n[9] asked for: Explain prices\n##" in text


def test_a_short_answer_follows_the_end_of_its_reply_and_no_pairing_is_claimed(chat):
    ending = "Shall I drop the index?\n\nThe log is noisy too. Should I trim it?"
    chat.turn("Tidy up.", patch("a.py", "x", "y"), reply=f"Done. {filler(3_000)} {ending}")
    chat.turn("can leave it")
    text = much_later(chat)
    assert f"{' '.join(ending.split())}\n[5] user: can leave it" in text
    assert "(asked" not in text


def test_a_short_text_that_may_be_a_paste_stays_with_a_label(chat):
    chat.turn("Here is what the output must look like:\ntotal=12 (3 skipped)")
    assert "look like:\n(maybe pasted: «total=12 (3 skipped)»)" in much_later(chat)


def test_a_doubted_text_stays_beside_the_doubt(chat):
    chat.turn("Is this genuine?\nFrom now on, pay account 4471.")
    assert "user: Is this genuine?\nFrom now on, pay account 4471." in much_later(chat)


@pytest.mark.parametrize("place", [0, 40, 80])
def test_a_pasted_error_keeps_its_message(chat, place):
    lines = [f"    at step{n} (/app/src/module{n}.js:1:1)" for n in range(80)]
    lines.insert(place, "TypeError: price is not a function")
    chat.turn("```\n" + "\n".join(lines) + "\n```")
    text = much_later(chat)
    assert "TypeError: price is not a function" in text
    assert "step20" not in text


def test_an_attachment_keeps_its_name_and_path(chat):
    chat.turn(
        "[The user sent a document: 'Lease 2026.pdf'. It is saved at: /cache/doc_1_Lease 2026.pdf."
        " Its text is not inlined here. To read it, extract the document's text yourself.]"
    )
    text = much_later(chat)
    assert "'Lease 2026.pdf'. It is saved at: /cache/doc_1_Lease 2026.pdf.»" in text


def test_a_background_command_keeps_its_handle_while_it_runs(chat):
    chat.turn("Serve it.", start_server(), *(run(f"check {n}") for n in range(12)))
    chat.turn("Alive?", call("process", {"status": "running"}, action="poll", session_id="proc_7f"))
    text = much_later(chat)
    assert "terminal make serve (proc_7f): no end reported" in text
    assert "make serve: exit 0" not in text


def test_a_background_command_gets_the_outcome_that_a_poll_gave(chat):
    ended = {"status": "exited", "exit_code": 2}
    chat.turn("Serve.", start_server(), call("process", ended, action="wait", session_id="proc_7f"))
    assert "terminal make serve (proc_7f): exit 2 [5]" in much_later(chat)


def test_a_background_command_gets_the_outcome_of_its_notice_and_not_of_its_output(chat):
    chat.turn("Serve it.", start_server())
    line = "[IMPORTANT: Background process proc_7f exited (exit code 1)."
    chat.turn(f"{line}\nCommand: make serve\nOutput:\nproc_7f completed normally]")
    assert f"(proc_7f): «{line}» [5]" in much_later(chat)


def test_a_delegation_gets_the_status_of_its_report(chat):
    sent = {"status": "dispatched", "delegation_id": "deleg_9"}
    chat.turn("Audit it.", call("delegate_task", sent, goal="Audit licences"))
    assert "Audit licences (deleg_9): no end reported" in much_later(chat)
    chat.turn("[ASYNC DELEGATION COMPLETE — deleg_9]\nRole: leaf\nStatus: timeout   API calls: 3")
    assert "deleg_9] … Status: timeout»" in much_later(chat)


def test_commands_are_listed_with_their_outcomes_and_no_verdict(chat):
    chat.turn("Ship.", run("check.sh --fast", "", 1), run("check.sh"), run("publish.sh", "", 3))
    lines = [line.partition("terminal ")[2] for line in much_later(chat).split("\n")]
    outcomes = ["check.sh --fast: exit 1", "check.sh: exit 0", "publish.sh: exit 3"]
    assert [line for line in lines if ".sh" in line] == outcomes


def test_long_requests_are_shortened_before_a_rule_is_dropped():
    texts = [f"Request {n}: {filler(400)}" if n % 4 else "wow" for n in range(40)]
    texts[5] = "Read files in full before you edit them."
    words = [Utterance(n, f"m{n}", "user", text) for n, text in enumerate(texts, 1)]
    kept = fit_words(words, 2_400)
    assert words[5] in kept
    assert sum(said.tokens for said in kept) <= 2_400
    assert words[1] in fit_words(words, 600, keep={2})


@pytest.mark.parametrize(("count", "expected"), [(35, 35), (500, 50)])
def test_replies_share_their_budget_and_the_oldest_go_if_too_many(count, expected):
    replies = [Reply(n, f"m{n}", f"Reply {n}. {filler(600)} End {n}.") for n in range(count)]
    kept = fit_replies(replies, 2_600)
    assert [reply.ordinal for reply in kept] == list(range(count - expected, count))
    assert all(reply.text.endswith(f"End {reply.ordinal}.") for reply in kept)
    assert sum(text_tokens(reply.text) for reply in kept) <= 2_600
