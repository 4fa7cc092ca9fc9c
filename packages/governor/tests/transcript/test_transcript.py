import sqlite3

import pytest

from magic_hermes_governor.errors import JournalError
from magic_hermes_governor.journal import database
from magic_hermes_governor.search.search import search
from magic_hermes_governor.transcript.transcript import Parent, Transcript
from testbed.viewers import viewing

from ..support import Chat, assistant, read, step, text_of, user


@pytest.fixture
def chat(tmp_path):
    chat = Chat(tmp_path / "journal.db")
    chat.turn("Look at the parser.", step("def parse(): ..."), reply="It is recursive.")
    chat.turn("Now the lexer.", step("def lex(): ...", "TOKENS = 12"), reply="It is a loop.")
    return chat


def found(chat, query):
    return [hit.text for hit in search(viewing(chat.journal, "scope", chat.transcript.id), query)]


def test_a_message_is_kept_exactly(tmp_path):
    chat = Chat(tmp_path / "journal.db")
    odd = "  lone \ud800, nul \0, separator \u2028, 漢字\r\n"
    chat.turn("Go.", step(odd))
    chat.messages += [user("More."), {**assistant("Yes."), "reasoning": "hm", "x": {"y": [1]}}]
    chat.transcript.record(read(chat.messages))
    chat.transcript.flush()
    chat.restart()
    assert [chat.transcript.read(e).source for e in chat.transcript.entries] == chat.messages


def test_what_a_request_showed_gives_way_to_the_exact_form(chat):
    chat.ask("Read it.")
    exact = step("  padded output\n")
    sent = [exact[0], {**exact[1], "content": "padded output"}]
    chat.transcript.history(read(chat.messages + sent))
    refs = chat.refs
    chat.messages += exact
    chat.finish("Done.")
    assert chat.refs[:-1] == refs
    assert chat.texts()[-2] == "  padded output\n"
    assert len(found(chat, "padded")) == 1


def test_ids_outlast_a_restart_and_the_hosts_edits(tmp_path):
    chat = Chat(tmp_path / "journal.db")
    picture = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    chat.turn([{"type": "text", "text": "What is this?"}, picture], step("a long result"))
    chat.turn("And that?", reply="A cat.")
    chat.turn("Thanks.")
    refs, texts = chat.refs, chat.texts()
    chat.restart()
    chat.messages[0] = user("What is this?\n[screenshot]")
    chat.messages[2] = {**chat.messages[2], "content": "[cleared]"}
    chat.messages[5] = assistant("Something else altogether.")
    chat.turn("Next.")
    assert chat.refs[:-2] == refs
    assert chat.texts()[:-2] == texts
    assert chat.stored_count == len(refs) + 2


def test_true_repeats_stay_distinct(tmp_path):
    chat = Chat(tmp_path / "journal.db")
    for _ in range(3):
        chat.turn("ok", reply="Fine.")
        chat.restart()
    assert chat.texts() == ["ok", "Fine."] * 3
    assert len(set(chat.refs)) == chat.stored_count == 6


def test_reused_call_ids_are_told_apart(tmp_path):
    chat = Chat(tmp_path / "journal.db")
    for word in ("first", "second", "third"):
        chat.turn(f"The {word}.", step(f"{word} output", ids=["call_0"]))
    assert chat.texts()[2::4] == ["first output", "second output", "third output"]


def test_undo_takes_the_future_out_of_requests_and_search(chat):
    kept = chat.refs[:4]
    chat.undo()
    request = chat.turn("Try the printer.")
    assert chat.refs[:4] == kept
    assert "lex" not in text_of(request)
    assert found(chat, "lexer TOKENS") == []
    assert found(chat, "parse") != []


def test_a_new_message_that_repeats_an_abandoned_one_is_no_anchor(chat):
    chat.turn("ok")
    chat.undo(2)
    chat.turn("ok", reply="Fine.")
    assert chat.texts()[4:] == ["ok", "Fine."]


def test_a_retried_attempt_that_a_resume_brings_back_stays_out(chat):
    abandoned = chat.messages[4:]
    chat.undo()
    chat.turn("Now the lexer.", reply="Second thoughts.")
    refs = chat.refs
    chat.restart()
    chat.messages[4:4] = abandoned
    request = chat.turn("Good.")
    assert chat.refs[:-2] == refs
    assert "It is a loop." not in text_of(request)
    assert text_of(request).count("Now the lexer.") == 1


def test_a_retried_attempt_stays_out_beside_an_undone_turn_that_a_resume_brings_back(chat):
    undone = chat.messages[4:]
    chat.undo()
    chat.turn("Now the printer.", reply="First thoughts.")
    abandoned = chat.messages[4:]
    chat.undo()
    chat.turn("Now the printer.", reply="Second thoughts.")
    chat.restart()
    chat.messages[4:4] = undone + abandoned
    request = chat.turn("Good.", reply="Thanks.")
    assert "First thoughts." not in text_of(request)
    assert chat.texts()[8:] == [
        "It is a loop.",
        "Now the printer.",
        "Second thoughts.",
        "Good.",
        "Thanks.",
    ]


def test_user_messages_that_the_host_merged_are_stored_once(chat):
    chat.ask("This one fails.")
    chat.messages.append(user("So does this."))
    chat.transcript.open_turn(read(chat.messages))
    chat.messages[-2:] = [user("This one fails.\n\nSo does this.")]
    chat.request()
    chat.turn("This one works.")
    assert chat.texts()[9:12] == ["This one fails.", "So does this.", "This one works."]
    assert chat.stored_count == 13


def test_what_the_host_only_sends_is_passed_on_and_not_recorded(chat):
    chat.messages.append(user("Hello."))
    chat.transcript.open_turn(read(chat.messages))
    prefill = [user("An example."), assistant("An example answer.")]
    sent = prefill + chat.messages[:-1] + [user("Hello.\n\n<context from a plugin>")]
    items = chat.transcript.history(read(sent)).items()
    assert [item.message.source for item in items] == sent
    assert [item.ref for item in items] == ["", "", *chat.refs]
    assert chat.texts()[-1] == "Hello."


def test_the_journal_supplies_what_the_host_let_go_of(chat):
    before, refs = chat.texts(), chat.refs
    chat.transcript.release(4)
    del chat.messages[:4]
    request = chat.turn("Go on.")
    assert chat.refs[:-2] == refs
    assert [item.message.text for item in request.items[:-1]] == before


def test_a_branch_shares_its_parents_messages(chat):
    child = Transcript(chat.journal, "child")
    messages = read([*chat.messages, user("Another way.")])
    assert child.inherit(Parent(chat.transcript), messages)
    child.open_turn(messages)
    child.flush()
    assert [entry.ref for entry in child.entries[:-1]] == chat.refs
    assert chat.stored_count == len(chat.refs) + 1
    assert not Transcript(chat.journal, "other").inherit(
        Parent(chat.transcript), read([user("New.")])
    )


def test_a_rotated_session_is_the_same_conversation(chat):
    chat.transcript.continue_as("rotated")
    chat.transcript.flush()
    assert Transcript(chat.journal, "rotated").entries == chat.transcript.entries


def test_two_processes_on_one_conversation_store_everything_once(chat):
    other = Chat(chat.path)
    other.messages = list(chat.messages)
    interleaved = list(chat.messages)
    for number in range(3):
        for name, process in (("left", chat), ("right", other)):
            request = process.turn(f"From the {name}, {number}.", step(f"{name} output {number}"))
            interleaved += process.messages[-4:]
            assert ({"left", "right"} - {name}).pop() not in text_of(request)
    chat.restart()
    chat.messages = interleaved
    chat.turn("Both of you.")
    assert chat.texts() == [message.text for message in read(chat.messages)]
    assert chat.stored_count == len(chat.messages)


def test_turns_that_overlapped_in_two_processes_are_not_read_as_edits(chat):
    start = list(chat.messages)
    chat.turn("Left one.", reply="For the left.")
    chat.turn("Left two.", reply="Again for the left.")
    right = [user("Right one."), assistant("For the right."), user("Right two.")]
    left = chat.messages[len(start) :]
    chat.messages = [*start, *right, left[0], assistant("Again for the right."), *left[1:]]
    chat.turn("Both of you.")
    assert chat.texts() == [message.text for message in read(chat.messages)]
    assert chat.stored_count == len(chat.messages)


def test_a_prefill_is_not_taken_for_the_first_message(tmp_path):
    chat = Chat(tmp_path / "journal.db")
    chat.transcript.open_turn(read([user("Hello.")]))
    sent = [user("An example."), assistant("Its answer."), user("Hello.\n\n<from a plugin>")]
    assert [item.position for item in chat.transcript.history(read(sent)).items()] == [0, 0, 1]
    assert chat.texts() == ["Hello."]


def test_injected_text_that_the_model_repeats_is_not_indexed(chat):
    chat.turn("What do you know?", reply="Gladly. <saved-memories>\n#1 Quokka\n</saved-memories>")
    assert found(chat, "Quokka") == []
    assert found(chat, "Gladly") != []


def test_changes_wait_while_the_journal_is_locked(tmp_path, monkeypatch):
    monkeypatch.setattr(database, "LOCK_WAIT_SECONDS", 0.05)
    chat = Chat(tmp_path / "journal.db")
    blocker = sqlite3.connect(chat.path, isolation_level=None)
    blocker.execute("BEGIN IMMEDIATE")
    chat.messages += [user("Hello."), assistant("Hi.")]
    chat.transcript.record(read(chat.messages))
    with pytest.raises(JournalError, match="locked"):
        chat.transcript.flush()
    refs = chat.refs
    assert chat.texts() == ["Hello.", "Hi."]
    assert not chat.transcript.saved
    blocker.close()
    chat.transcript.flush()
    chat.restart()
    assert chat.refs == refs
