"""What an erasure changes in the journal, and what running conversations send afterwards."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from magic_hermes_governor import checkpoints
from magic_hermes_governor.erasure import (
    FactErasure,
    MessageErasure,
    Ownership,
    Pruning,
    Target,
    TextErasure,
    erasure,
    pruning,
)
from magic_hermes_governor.errors import NotFound
from magic_hermes_governor.journal import MARK, Facts, Journal, rewriting
from magic_hermes_governor.repair import repair_file
from magic_hermes_governor.viewer import Speaker, resolve_viewer
from testbed.chat import Chat
from testbed.holdings import journal_path, texts

from ..transfer.support import exported, imported

ANN, BOB, GROUP = "telegram:1", "telegram:2", "chat:telegram:-5"
LONG = "My results came back, and it is lupus after all."


@pytest.fixture(autouse=True)
def outside_any_project(home, monkeypatch):
    monkeypatch.chdir(home)


def erase(what, reader="", speaker="", owners=()):
    with closing(Journal.open(journal_path())) as journal:
        viewer = resolve_viewer(Path.home() / ".hermes", Path.home(), reader, owners=owners)
        ownership = Ownership.of(journal, viewer, speaker)
        if what.startswith("memory"):
            planned = FactErasure(journal, ownership, what)
        elif len(what) == 13 and what.startswith("m"):
            planned = MessageErasure(journal, ownership, what)
        else:
            planned = TextErasure(journal, ownership, Target.of_text(what))
        planned.apply(journal)
        pruning.wipe(journal)
        return planned


def next_requests(chat):
    """What it sends while it is running, and after a restart."""
    running = chat.say("Go on.")
    chat.restart()
    restarted = chat.say("And on.")
    assert restarted.extends(running)
    assert len(chat.recorded) == len(chat.messages)
    return restarted


def memories(chat):
    rows = chat.journal.query("SELECT holder, content FROM facts WHERE active ORDER BY id")
    return [tuple(row) for row in rows]


def speak(chat, person, text, reply="Noted."):
    chat.messages.append({"role": "user", "content": text})
    chat.conversation.open_turn(chat._read(), chat._viewer(), speaker=Speaker(person))
    chat.messages.append({"role": "assistant", "content": reply})
    chat.conversation.close_turn(chat._read())


def use_tool(chat, name, **arguments):
    chat.messages.append({"role": "user", "content": "Look that up."})
    call = {
        "id": f"c{len(chat.messages)}",
        "function": {"name": name, "arguments": json.dumps(arguments)},
    }
    result = {"role": "tool", "tool_call_id": call["id"], "content": chat.tool(name, **arguments)}
    chat.messages += [{"role": "assistant", "content": "", "tool_calls": [call]}, result]
    chat.messages.append({"role": "assistant", "content": "Found."})
    chat.say("Thanks.")
    return result["content"]


def test_only_whole_words_go_and_the_others_are_counted():
    chat = Chat()
    chat.say("Anna met Johanna.", "Hannah did too.")
    assert erase("Anna").in_longer_words == 1
    assert next_requests(chat).texts[:2] == [f"{MARK} met Johanna.", "Hannah did too."]
    assert chat.say("Ask Hannah about Anna.").prompt == f"Ask Hannah about {MARK}."


def test_a_ref_erases_one_message_and_bans_nothing():
    chat, other = Chat(), Chat("other")
    for each in (chat, chat, chat, other):
        each.say("Run the tests", "I will run the tests.")
    ref = chat.ref(3)
    assert [copy.ref for copy in erase(ref).copies] == [ref]
    prompts = next_requests(chat).texts[:6]
    assert prompts[::2] == ["Run the tests", MARK, "Run the tests"]
    assert set(prompts[1::2]) == {"I will run the tests."}
    assert chat.say("Run the tests").prompt.endswith("Run the tests")
    assert other.say("Go on.").texts[0].endswith("Run the tests")
    assert chat.branch("fork").say("Go on.").texts[2] == MARK


def test_a_ref_takes_what_quotes_the_message_along():
    chat, other = Chat(), Chat("other", hints=False)
    other.say(LONG)
    chat.say(LONG, f'You said "{LONG}" I am sorry.')
    chat.remember(f"The user wrote: {LONG}")
    assert "lupus" in use_tool(other, "ctx_expand", ref=chat.ref(1))
    erase(chat.ref(1))
    sent = next_requests(chat)
    assert sent.texts[:2] == [MARK, f'You said "{MARK}" I am sorry.']
    assert memories(chat) == [("profile", f"The user wrote: {MARK}")]
    assert [text for text in next_requests(other).texts if "lupus" in text] == [LONG]


def test_a_result_and_a_call_can_be_erased_and_the_request_stays_valid():
    chat = Chat()
    chat.say("Read it.", output="the walrus line", path="walrus.txt")
    for ordinal in (2, 3):
        erase(chat.ref(ordinal))
    next_requests(chat)
    _, call, result = (item.message for item in chat.fitted.items[:3])
    assert (result.text, result.call_id) == (MARK, call.calls[0].id)
    assert "walrus" not in str(json.loads(call.calls[0].arguments))


def test_erasing_a_word_later_does_not_bring_an_erased_message_back():
    chat = Chat()
    chat.say(LONG)
    chat.say("What is lupus?")
    erase(chat.ref(1))
    erase("lupus")
    assert next_requests(chat).texts[0] == MARK


@pytest.mark.parametrize("ordinal", [1, 2])
def test_an_erased_prompt_stays_out_when_hermes_joins_it_to_the_next(ordinal):
    chat, prompts = Chat(), ["The first.\n\nIt has two parts.", "The second."]
    for prompt in prompts:
        chat.messages.append({"role": "user", "content": prompt})
        chat.conversation.open_turn(chat._read(), chat._viewer())
    chat.conversation.save()
    erase(chat.ref(ordinal))
    chat.messages = [{"role": "user", "content": "\n\n".join(prompts)}]
    chat.messages.append({"role": "assistant", "content": "Noted."})
    prompts[ordinal - 1] = MARK
    assert chat.say("Go on.").texts[0] == "\n\n".join(prompts)
    assert chat.recorded[:2] == prompts


def test_a_memorys_ref_erases_it_and_the_call_that_saved_it():
    chat = Chat()
    chat.say("Use pnpm")
    use_tool(chat, "ctx_memory", action="write", category="CONSTRAINTS", content="Use pnpm")
    chat.remember("Use pnpm for the docs site too.")
    erase(Facts(chat.journal, "memory", "profile").get(1).ref)
    assert memories(chat) == [("profile", "Use pnpm for the docs site too.")]
    assert next_requests(chat).texts[0] == "Use pnpm"
    assert "pnpm" not in str([item.message.calls for item in chat.fitted.items])


def test_a_checkpoint_that_covers_an_erased_message_is_discarded():
    chat, other = Chat(), Chat("other")
    retold = checkpoints.Checkpoint((checkpoints.Note("decided", "The illness is chronic."),))
    for each in (chat, other):
        each.say("Hello.")
        each.say(LONG)
        with each.journal.transaction() as db:
            for ordinal in (2, 4):
                checkpoints.save(db, each.ref(ordinal), retold)
    erase(chat.ref(3))
    kept = {ref for (ref,) in chat.journal.query("SELECT ref FROM checkpoints")}
    assert kept == {chat.ref(2), other.ref(2), other.ref(4)}


def test_a_gateway_user_erases_all_that_is_theirs_and_nothing_else():
    ann, bob, group = Chat("ann", user=ANN), Chat("bob", user=BOB), Chat("group", user=GROUP)
    for chat in (ann, bob):
        chat.say("I have lupus.")
        chat.remember("Has lupus.", "PERSONAL")
    speak(group, ANN, "Mine is lupus.")
    speak(group, BOB, "It is never lupus.")
    erase("lupus", ANN)
    assert memories(ann) == [(f"personal:{ANN}", f"Has {MARK}."), (f"personal:{BOB}", "Has lupus.")]
    assert "lupus" not in next_requests(ann).text
    assert next_requests(bob).texts[0] == "I have lupus."
    assert next_requests(group).texts[:3:2] == [f"Mine is {MARK}.", "It is never lupus."]


def test_a_member_of_a_group_erases_only_their_own_turns_there():
    ann, group = Chat("ann", user=ANN), Chat("group", user=GROUP)
    ann.say("I have lupus.")
    speak(group, ANN, "Mine is lupus.", "Sorry about the lupus.")
    group.remember("Ann has lupus.")
    speak(group, BOB, "Mine is lupus.", "Lupus is rare.")
    group.remember("Bob studies lupus.")
    with pytest.raises(NotFound):
        erase(group.ref(3), GROUP, ANN)
    assert {copy.holder for copy in erase("lupus", GROUP, ANN).copies} == {"group", GROUP}
    assert next_requests(group).texts[:4] == [
        f"Mine is {MARK}.",
        f"Sorry about the {MARK}.",
        "Mine is lupus.",
        "Lupus is rare.",
    ]
    assert memories(group) == [(GROUP, f"Ann has {MARK}."), (GROUP, "Bob studies lupus.")]
    assert ann.say("Go on.").texts[0] == "I have lupus."


def test_an_owners_account_reaches_the_terminal_and_no_guest():
    terminal, guest = Chat(), Chat("bob", user=BOB)
    for chat in (terminal, guest):
        chat.say("I have lupus.")
    erase("lupus", ANN, owners=(ANN,))
    assert terminal.say("Go on.").texts[0] == f"I have {MARK}."
    assert guest.say("Is it lupus?").texts[::2] == ["I have lupus.", "Is it lupus?"]


def test_a_conversation_that_was_idle_can_write_after_an_erasure():
    chat = Chat()
    chat.say(LONG)
    erase("lupus")
    assert Facts(chat.conversation.journal, "memory", "profile").write("Likes tea.").id == 1


def test_a_turn_that_met_the_lock_is_saved_after_the_erasure():
    chat = Chat()
    chat.say(LONG)
    chat.journal.query("PRAGMA busy_timeout = 0")
    with closing(sqlite3.connect(journal_path())) as other:
        other.execute("BEGIN IMMEDIATE")
        chat.say("Said meanwhile, about lupus.")
    assert "catch up" in chat.told[0]
    erase("lupus")
    assert chat.conversation.try_close()
    assert texts()["chat"][2:] == [f"Said meanwhile, about {MARK}.", "Noted."]


def test_a_large_erasure_lets_others_write_and_takes_what_they_wrote(monkeypatch):
    old, live = Chat("old"), Chat("live")
    old.messages = [
        {"role": role, "content": f"lupus {n}"} for n in range(55) for role in ("user", "assistant")
    ]
    old.say("Done.")
    turns = iter(range(3))

    def speak_meanwhile(_):
        if (turn := next(turns, None)) is not None:
            live.say(f"Turn {turn} is about lupus.")

    monkeypatch.setattr(erasure, "STEP_SECONDS", 0.001)
    monkeypatch.setattr(erasure.time, "sleep", speak_meanwhile)
    erase("lupus")
    assert live.told == []
    assert texts()["live"][0] == f"Turn 0 is about {MARK}."
    assert "lupus" not in str(texts())
    assert b"upu" not in journal_path().read_bytes()


@pytest.mark.parametrize("conversation", [None, "chat"])
@pytest.mark.parametrize("had_it", [False, True], ids=["new machine", "imported before"])
def test_erasures_travel_with_an_export(home, conversation, had_it):
    chat = Chat()
    chat.say(LONG)
    chat.say("Run the tests")
    exported(home / "before.jsonl")
    erase("lupus")
    erase(chat.ref(3))
    exported(home / "after.jsonl", conversation)
    assert "lupus" not in (home / "after.jsonl").read_text()
    (home / ".hermes").rename(home / "elsewhere")
    for name in ["before.jsonl"] * had_it + ["after.jsonl"] * 2:
        imported(home / name)
    chat.restart()
    assert (
        next_requests(chat).texts[:3:2]
        == chat.recorded[:3:2]
        == [LONG.replace("lupus", MARK), MARK]
    )
    # One conversation may come from a colleague, whose erasures must not change ours.
    assert Chat("new", hints=False).say("lupus").prompt == ("lupus" if conversation else MARK)


def test_the_export_of_an_untouched_conversation_has_no_hash_of_what_was_erased(home):
    Chat().say(LONG)
    Chat("other").say("Hello.")
    erase("lupus")
    exported(home / "out.jsonl", "other")
    assert "erasures" not in (home / "out.jsonl").read_text()


def test_a_repair_does_not_restore_an_erased_message_from_hermes():
    chat = Chat()
    chat.say(LONG)
    with closing(sqlite3.connect(chat.home / "state.db")) as hermes, hermes:
        sql = "CREATE TABLE messages AS SELECT 1 id, 'chat' session_id, 'user' role, ? content"
        hermes.execute(sql, [LONG])
    erase(chat.ref(1))
    with closing(sqlite3.connect(journal_path())) as db, db:
        db.execute("UPDATE messages SET body = x'00' WHERE id = 1")
    assert repair_file(journal_path(), redact=False).messages.restored == 1
    assert texts()["chat"][0] == MARK


def test_pruning_reads_no_message_of_another_conversation(monkeypatch):
    Chat("doomed").say(LONG)
    for number in range(5):
        Chat(f"kept {number}", hints=False).say("Hello.", output="Some lines.")
    read, readable = [], rewriting.readable
    monkeypatch.setattr(rewriting, "readable", lambda body: read.append(body) or readable(body))
    with closing(Journal.open(journal_path())) as journal:
        Pruning(journal, ["doomed"]).apply(journal)
        assert len(read) == 2
        monkeypatch.setattr(pruning, "_QUICK_BYTES", 0)
        pruning.wipe(journal, may_defer=True)
        assert rewriting.has_residue(journal)
        pruning.wipe(journal)
    assert b"upu" not in journal_path().read_bytes()
