import random
import re

import pytest

from magic_hermes_governor.journal import oversized
from magic_hermes_governor.message import from_chat
from testbed.chat import Chat, log_lines
from testbed.history_model import Exchange, Session

WINDOW = 20_000


def talked(turns=10, session="chat"):
    chat = Chat(session, window=WINDOW, hints=False)
    for number in range(turns):
        chat.say(f"Question {number}?", f"Answer {number}. {log_lines(150)}")
    return chat


def stored(chat):
    return chat.journal.query("SELECT count(*) FROM messages")[0][0]


def test_the_host_keeps_a_summary_that_is_neither_sent_nor_recorded():
    chat = talked()
    chat.compress()
    assert len(chat.messages) < 20
    assert "User: Question 0?\nAssistant: Answer 0." in chat.messages[0]["content"]
    chat.restart()
    assert "CONTEXT SUMMARY" not in chat.say("Next.").text
    assert len(chat.recorded) == stored(chat) == 22


def test_the_summary_is_sent_when_the_journal_lacks_what_it_stands_for():
    chat, elsewhere = talked(), Chat("elsewhere")
    chat.compress()
    elsewhere.messages = chat.messages
    assert "User: Question 0?" in elsewhere.say("Next.").text
    assert not elsewhere.transcript.entries[0].has_own_words


def test_undoing_all_that_the_host_holds_leaves_what_it_dropped():
    chat = talked()
    chat.compress()
    dropped = chat.recorded[: chat.transcript.released]
    chat.undo(len(chat.messages) // 2)
    chat.say("Afresh.")
    assert chat.recorded == [*dropped, "Afresh.", "Noted."]


@pytest.mark.parametrize("first", ["A first try.", "The same."])
def test_a_retried_first_turn_stays_out_after_a_resume_and_compress(first):
    chat = Chat(window=WINDOW)
    chat.say("Begin.", first)
    attempt = chat.messages[:]
    chat.undo()
    chat.say("Begin.", "The same.")
    for number in range(8):
        chat.say(f"Question {number}?", log_lines(200))
    before = chat.recorded
    chat.restart()
    chat.messages[:0] = attempt
    chat.compress()
    assert chat.transcript.released
    assert "A first try." not in chat.say("Next.").text + chat.messages[0]["content"]
    assert chat.recorded[:-2] == before


@pytest.mark.parametrize("is_branched", [False, True])
def test_of_a_session_that_the_host_stored_twice_the_last_copy_counts(is_branched):
    chat = talked(3)
    before = chat.recorded
    if is_branched:
        chat = chat.branch("branch")
    else:
        chat.messages = [{**m, "timestamp": 1e9 + n} for n, m in enumerate(chat.messages)]
    chat.messages *= 2
    chat.undo()
    assert chat.say("Next.").texts == [*before[:4], "Next."]
    chat.restart()
    chat.say("Again.")
    assert chat.recorded == [*before[:4], "Next.", "Noted.", "Again.", "Noted."]


def test_calls_that_the_host_strips_from_a_second_copy_are_sent():
    chat = Chat()
    chat.say("Read it.", output="The vault is number 9921.")
    once = [{**m, "timestamp": 1e9 + n} for n, m in enumerate(chat.messages)]
    prompt = {"role": "user", "content": "Next."}
    chat.conversation.open_turn(
        [from_chat(m) for m in [*once, *once, prompt]], chat.conversation.viewer
    )
    chat.messages = [*once, once[0], {"role": "assistant", "content": ""}, once[3], prompt]
    assert chat.request().texts == ["Read it.", "", "The vault is number 9921.", "Noted.", "Next."]


def test_compress_with_nothing_to_fold_records_no_fold():
    chat = Chat()
    first = chat.say("Hello.")
    chat.compress()
    chat.say("Read it.", output=log_lines(1_200))
    assert chat.say("Read on.", output=log_lines(1_200)).extends(first)
    assert chat.fold_causes == []


def test_a_branch_keeps_a_turn_that_its_parent_retried_afterwards():
    chat = talked(3)
    before, branch = chat.recorded, chat.branch("branch")
    chat.undo()
    chat.say(before[-2], "Second thoughts.")
    assert branch.say("On the branch.").texts == [*before, "On the branch."]
    assert branch.recorded[:-2] == before


def test_a_branch_of_a_branch_has_what_the_host_dropped():
    chat = talked()
    chat.compress()
    chat.say("One more.")
    branch = chat.branch("first").branch("second")
    branch.compress()
    branch.say("On the branch.")
    assert branch.recorded[:-2] == chat.recorded
    assert stored(chat) == 24


@pytest.mark.parametrize("again", ["if a:\n    b()\nc()", "  if a:\n    b()\n    c()"])
def test_a_prompt_sent_again_with_other_spacing_is_another(again):
    chat = Chat()
    chat.say("if a:\n    b()\n    c()")
    chat.undo()
    chat.say(again)
    assert chat.tool("ctx_expand", ref=chat.ref(1)).endswith(again)


def preview_of(output):
    return (
        f"<persisted-output>\nThis tool result was too large ({len(output):,} characters, 1 MB).\n"
        f"Preview (first 1500 chars):\n{output[:1500]}\n...\n</persisted-output>"
    )


@pytest.mark.parametrize("was_rewritten", [False, True])
def test_a_result_that_the_host_moved_is_kept_whole(was_rewritten):
    chat, output = Chat(), log_lines(3_000) + "The vault is number 9921."
    preview = preview_of(output[:-30] if was_rewritten else output)
    chat.messages.append({"role": "user", "content": "Run it."})
    chat.conversation.open_turn([from_chat(chat.messages[0])], chat.conversation.viewer)
    chat.conversation.observe_output("c1", output)
    chat.messages += [
        {"role": "assistant", "tool_calls": [{"id": "c1", "function": {"name": "terminal"}}]},
        {"role": "tool", "tool_call_id": "c1", "content": preview},
    ]
    assert chat.request().prompt == preview
    chat.restart()
    chat.say("Next.")
    assert chat.recorded[2] == (preview if was_rewritten else output)
    assert chat.transcript.as_sent(chat.transcript.entries[2]).text == preview


def test_a_message_past_the_limit_loses_its_middle_and_the_user_is_told(monkeypatch):
    monkeypatch.setattr(oversized, "MAX_MESSAGE_CHARS", 1_000)
    chat = Chat()
    chat.say(f"Start. {'x' * 5_000} End.")
    chat.say("Next.")
    assert re.fullmatch(
        r"Start\. x+\n\[4,212 characters are not kept\]\nx+ End\.", chat.recorded[0]
    )
    assert stored(chat) == 4
    assert ["loses its middle" in told for told in chat.told] == [True]


class Terminal:
    """A chat with Hermes' store beside it, and the model of what both should hold."""

    def __init__(self, chat, model):
        self.chat, self.model, self.store = chat, model, [*chat.messages]

    def say(self, prompt, reply, output):
        held = len(self.chat.messages)
        sent = self.chat.say(prompt, f"{reply} {log_lines(60)}", output=output)
        self.store += self.chat.messages[held:]
        self.model.add(Exchange(prompt, reply))
        names = re.findall(r"(?m)^(?:ask|answer)\d+", "\n".join(self.chat.recorded))
        assert names == self.model.history
        assert set(re.findall(r"(?m)^answer\d+", sent.text)) <= set(names)

    def undo(self, turns):
        self.chat.undo(turns)
        del self.store[[n for n, m in enumerate(self.store) if m["role"] == "user"][-turns] :]
        self.model.undo(turns)

    def compress(self):
        before = [*self.chat.messages]
        self.chat.compress()
        if self.chat.messages != before:
            self.store = [*self.chat.messages]
            self.model.compress(sum(message["role"] == "user" for message in self.store) - 1)

    def resume(self):
        self.chat.restart()
        self.chat.messages = [*self.store]
        self.model.reload()


@pytest.mark.parametrize("seed", range(2))
def test_random_commands_leave_the_history_that_the_model_has(seed):
    choose = random.Random(seed)
    sessions = [now := Terminal(Chat(window=WINDOW, hints=False), Session())]
    for step in range(150):
        action = choose.choice(["say"] * 5 + ["undo", "retry", "branch", "resume", "compress"])
        output = choose.choice([None, "A file."])
        if action == "say" or not now.model.reachable:
            now.say(f"ask{step}", f"answer{step}", output)
        elif action == "undo":
            now.undo(min(choose.randint(1, 2), now.model.reachable))
        elif action == "retry":
            now.chat.undo()
            now.say(now.model.retry(stays_stored=True), f"answer{step}", output)
        elif action == "branch":
            sessions.append(now := Terminal(now.chat.branch(f"s{step}"), now.model.branch("")))
        elif action == "resume":
            (now := choose.choice(sessions[-3:])).resume()
        else:
            now.compress()
