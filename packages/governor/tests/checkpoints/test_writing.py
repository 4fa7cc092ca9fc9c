"""When a checkpoint is written, from what, and what reaches the next request."""

import threading
import time
from itertools import cycle

import pytest

from magic_hermes_governor.checkpoints import CheckpointJob, CheckpointWriter, Summary, schedule
from magic_hermes_governor.checkpoints.record import latest_in
from magic_hermes_governor.model import ChatModel
from testbed.chat import KEY, Chat, log_lines
from testbed.scribe import Scribe, checkpoint
from testbed.turns import command, imported, turn

RULE, CORRECTION = "Always push to alder", "alder is frozen, stop pushing there"
FAILED = "Failed: The cache served stale prices, and was taken out."
ANSWER = f"Goal: Ship billing\n{FAILED}\nInstruction: {RULE}"


def chat_with(scribe, session="chat", **options):
    return Chat(session, window=64_000, completer=scribe, hints=False, **options)


def finish(chat):
    chat.conversation.record_interrupted_turn(chat._read(), wait_seconds=30)


def go_idle(chat):
    """Run the timer's work now."""
    finish(chat)
    timer = chat.conversation._checkpoints._timer
    timer.cancel()
    timer.function(*timer.args)


def covered(chat):
    return latest_in(chat.journal, chat.transcript.entries)[0]


def fold(chat):
    chat.say("Read on.", output=log_lines(1_200))
    chat.flush()
    return chat.say("Go on.")


def test_it_is_written_ahead_of_a_fold_which_then_shows_it():
    scribe = Scribe(ANSWER)
    chat = chat_with(scribe)
    chat.say(RULE)
    while not chat.fold_causes:
        chat.say("Read the next part.", output=log_lines(200))
        finish(chat)
    text = chat.say("Go on.").text
    assert len(scribe.resent) == 1 and scribe.excerpts == []
    assert FAILED in text
    assert not any("[checkpoint]" in each or FAILED in each for each in chat.recorded)


def test_each_fold_has_one_however_the_sizes_of_the_results_vary(monkeypatch):
    monkeypatch.setattr(schedule, "_ALLOWANCE", 10**9)
    scribe = Scribe(ANSWER)
    chat = Chat("chat", window=200_000, completer=scribe, hints=False)
    for lines in cycle([100, 500, 50, 300, 550]):
        chat.say("Read the next part.", output=log_lines(lines, f"part{len(chat.messages)}"))
        finish(chat)
        if len(chat.fold_causes) == 5:
            break
    assert len(scribe.resent) == 5


def test_an_idle_one_repeats_the_request_and_changes_no_later_one():
    scribe = Scribe(ANSWER)
    chat = chat_with(scribe)
    sent = chat.say(RULE, "I will.")
    go_idle(chat)
    go_idle(chat)
    [(*repeated, question)] = [[each["content"] for each in asked] for asked in scribe.resent]
    assert repeated == [sent.system, *sent.texts, "I will."]
    assert question.startswith("[checkpoint]")
    assert "Checkpoints: 1 of 1 written, 9,000 tokens in and 70 out" in chat.conversation.status()
    chat.restart()
    assert chat.say("And now?").extends(sent)


def test_each_one_updates_the_last_and_an_undo_uncovers_that():
    scribe = Scribe(ANSWER)
    chat = chat_with(scribe)
    chat.say(RULE)
    go_idle(chat)
    chat.say("Sell the piano.")
    scribe.script = "Goal: Sell the piano"
    go_idle(chat)
    assert FAILED in scribe.resent[1][-1]["content"]
    chat.undo()
    text = fold(chat).text
    assert FAILED in text and "piano" not in text


def test_an_instruction_outlasts_months_of_talk_but_not_without_its_correction():
    chat = chat_with(None)
    for n in range(12):
        chat.say(f"Topic {n}. " + "Think about the last one again and let me hear of it. " * 70)
    chat.say(RULE)
    chat.say("What a day.")
    chat.say(CORRECTION)
    for n in range(15):
        chat.say(f"Item {n}. " + "Look into the next one with care and tell me of it. " * 70)
    checkpoint(chat, ANSWER)
    text = fold(chat).text
    assert text.rindex(RULE) < text.index(CORRECTION) < text.index("Item 14.")


def test_greetings_are_no_work_and_switched_off_nothing_is_asked():
    scribe = Scribe()
    chat, off = chat_with(scribe), chat_with(scribe, "off", checkpoints=False)
    chat.say("Thanks!")
    go_idle(chat)
    off.say(RULE)
    assert chat.conversation.final_checkpoint() is off.conversation.final_checkpoint() is None
    assert scribe.resent == scribe.excerpts == []


def fail(_):
    raise ConnectionError(KEY)


@pytest.mark.parametrize(("script", "said"), [("No.", "not a checkpoint"), (fail, "call failed")])
def test_a_failure_is_shown_and_backs_off(script, said):
    scribe = Scribe(script)
    chat = chat_with(scribe)
    for prompt in (RULE, "Add a cache."):
        chat.say(prompt)
        go_idle(chat)
    status = chat.conversation.status()
    assert len(scribe.resent) == 1
    assert said in status and KEY not in status


@pytest.mark.parametrize("is_local", [False, True])
def test_no_turn_waits_and_a_server_with_one_slot_is_freed(is_local):
    asked, may_answer = threading.Event(), threading.Event()

    def slowly(cancelled):
        asked.set()
        assert may_answer.wait(30)
        if cancelled.is_set():
            raise InterruptedError
        return ANSWER

    chat = chat_with(Scribe(slowly, is_local=is_local))
    chat.say(RULE)
    idle = threading.Thread(target=go_idle, args=[chat])
    idle.start()
    assert asked.wait(30)
    Chat("another").say("Still there?")
    may_answer.set()
    idle.join()
    assert covered(chat) == (0 if is_local else 2)
    assert not schedule.CheckpointAttempt.read(chat.journal, "chat").is_backing_off


def test_checkpoints_keep_to_their_share_of_the_bill_but_the_last_is_written():
    scribe = Scribe(ANSWER)
    chat = chat_with(scribe)
    for number in range(12):
        chat.say(f"Do part {number}.")
        go_idle(chat)
    assert 2 <= len(scribe.resent) <= 5
    assert chat.conversation.final_checkpoint().request.last_ref == chat.ref(23)


def test_another_model_gets_a_shortened_and_masked_text():
    scribe = Scribe(ANSWER)
    scribe.is_own_model = False
    chat = chat_with(scribe)
    turn(chat, f"Deploy with {KEY}.", command("make deploy", 2), reply="It failed.")
    chat.say("Read the log.", output=log_lines(900))
    go_idle(chat)
    [text] = scribe.excerpts
    assert text.startswith("[checkpoint]") and len(text) < 3_000 and scribe.resent == []
    assert "user: Deploy with [redacted].\ntool: make deploy -> exit 2" in text


def test_what_a_backend_has_summarised_is_not_read_again():
    chat, scribe = Chat(), Scribe()
    chat.say(RULE, "An old reply.")
    chat.say("Go on.", "A new reply.")
    summaries = lambda *_: [Summary(chat.ref(2), "The old work.")]  # noqa: E731
    job = CheckpointJob("chat", ChatModel())
    CheckpointWriter(chat.journal, scribe, summaries).write_all(job, threading.Event())
    assert (
        f"user: {RULE}\nsummary: The old work.\nuser: Go on.\nassistant: A new"
        in scribe.excerpts[0]
    )


def test_missed_ones_are_caught_up_under_a_daily_cap_and_imports_are_not(monkeypatch):
    for number in range(7):
        Chat(f"missed{number}").say(f"Do part {number}.")
    imported("old", [("user", "Paint the fence."), ("assistant", "Done.")], time.time() + 1)
    later = time.time() + 3_600
    monkeypatch.setattr(time, "time", lambda: later)
    scribe = Scribe()
    for session in ("morning", "noon"):
        chat = chat_with(scribe, session)
        chat.say("Hello.")
        finish(chat)
    assert [text.partition("user: ")[2][:9] for text in scribe.excerpts] == [
        f"Do part {number}" for number in (6, 5, 4, 3, 2)
    ]


def test_a_request_from_before_an_erasure_is_not_sent_again():
    scribe = Scribe()
    chat = chat_with(scribe)
    chat.say(RULE)
    with chat.journal.rewrite():
        pass
    go_idle(chat)
    assert scribe.resent == [] and len(scribe.excerpts) == 1


def test_ending_during_an_idle_one_hands_it_over():
    asked = threading.Event()

    def until_cancelled(cancelled):
        asked.set()
        while not cancelled.is_set():
            time.sleep(0.1)
        raise InterruptedError

    chat = chat_with(Scribe(until_cancelled))
    chat.say(RULE)
    threading.Thread(target=go_idle, args=[chat]).start()
    assert asked.wait(30)
    assert chat.conversation.final_checkpoint()
