import json
from datetime import date

import pytest

from magic_hermes_governor.conversation import additions_of
from magic_hermes_governor.errors import ToolError
from magic_hermes_governor.memory import journal_store
from magic_hermes_governor.memory.changes import undo
from magic_hermes_governor.viewer import resolve_viewer
from testbed.chat import KEY, Chat, log_lines
from testbed.corrections import exchanges_in

FACT = "Our invoices are archived in the glacier bucket."
QUESTION = "Where are the invoices archived?"


@pytest.fixture(autouse=True)
def earlier(home, monkeypatch):
    monkeypatch.chdir(home)
    chat = Chat("earlier")
    chat.say(FACT)
    Chat("port").say(
        "Which port does the billing daemon listen on?", "It is 8123, behind the proxy."
    )
    Chat("ship").say(
        "Ok, go ahead and ship the release.", "Shipped.", output="wombat ledger totals: 17"
    )
    Chat("suite").say("Run the whole test suite.", "All of them pass.")
    Chat("zh").say("发票都存放在冰川存储桶里。")
    return chat


def test_a_cited_hint_goes_ahead_of_the_users_own_words(earlier):
    chat = Chat()
    block, _, words = chat.say(QUESTION).prompt.partition("</recalled>\n\n")
    assert words == QUESTION
    assert block.startswith("<recalled>\n") and f"ref={earlier.ref(1)}) {FACT}\n" in block
    assert chat.tool("ctx_expand", ref=earlier.ref(1)) == FACT


@pytest.mark.parametrize(
    "message",
    [
        "invoices archived?",
        "Write a haiku about autumn rain.",
        "ok, go ahead please",
        "what about that one",
        "Show the wombat ledger totals.",
        "Run the whole test suite.",
        "Draw a red bucket with a wooden handle.",
        '" AND ( NEAR * -',
    ],
)
def test_it_is_silent_when_nothing_is_worth_saying(message):
    assert Chat().say(message).prompt == message


def test_a_question_that_was_asked_before_brings_its_answer():
    assert "It is 8123" in Chat().say("What port is the billing daemon on?").prompt


def test_unspaced_text_has_words_too():
    assert "冰川" in Chat().say("发票都存放在哪里？").prompt


def test_a_message_with_an_image_is_hinted():
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    assert FACT in Chat().say([image, {"type": "text", "text": QUESTION}]).prompt


def test_nothing_comes_from_another_scope_user_or_this_conversation(tmp_path, monkeypatch):
    assert Chat("guest", user="telegram:2").say(QUESTION).prompt == QUESTION
    (tmp_path / ".git").mkdir()
    monkeypatch.chdir(tmp_path)
    ann = Chat("ann", user="telegram:1")
    assert ann.say(FACT).prompt == FACT
    assert ann.say(QUESTION).prompt == QUESTION
    assert Chat("bob", user="telegram:3").say(QUESTION).prompt == QUESTION
    assert FACT in Chat("ann again", user="telegram:1").say(QUESTION).prompt


def test_a_memory_is_hinted_only_if_it_is_not_in_view(earlier):
    earlier.remember("The staging host is walrus.")
    chat = Chat()
    assert "<recalled>" not in chat.say("What is the staging host?").prompt
    earlier.remember("The backup host is narwhal.")
    assert "narwhal" in chat.say("What is the backup host?").prompt
    assert "<recalled>" not in chat.say("Name the backup host again.").prompt


def test_there_are_few_and_they_are_short(earlier):
    for number in range(8):
        Chat(f"rota {number}").say(
            f"Pelican feeding rota {number}: {'fish at dawn and again at dusk, ' * 40}"
        )
    prompt = Chat().say("Show the pelican feeding rota.").prompt
    assert 1 <= prompt.count("ref=") <= 9 and len(prompt) < 3_000


def test_later_requests_keep_the_same_bytes_whatever_is_learnt_meanwhile(earlier):
    chat = Chat()
    first = chat.say(QUESTION, output="done")
    unhinted = chat.say("Who feeds the pelican daily?")
    earlier.say("The invoices are now archived on tape. Ann feeds the pelican daily.")
    chat.restart()
    assert unhinted.extends(first) and chat.say("Thanks.").extends(unhinted)


def test_hints_reach_neither_the_journals_messages_nor_its_index():
    chat = Chat()
    shown = chat.say(QUESTION).prompt
    assert chat.tool("ctx_expand", message=1) == QUESTION
    chat.say("Repeat that.", shown)
    assert chat.tool("ctx_search", query="glacier").count("glacier") == 1


def test_they_leave_the_state_when_their_message_is_folded_away():
    chat = Chat(window=64_000)
    chat.say(QUESTION)
    assert "glacier" in json.dumps(additions_of(chat.transcript).hints)
    chat.say("Read it.", output=log_lines(1_000))
    chat.flush()
    folded = chat.say("Go on.")
    assert chat.say("Go on.").extends(folded)
    assert additions_of(chat.transcript).hints == {}
    assert "glacier" in exchanges_in(chat.say(QUESTION).prompt, chat)[0]


def test_a_hint_goes_when_what_it_cites_is_taken_back(earlier):
    chat = Chat()
    chat.say(QUESTION)
    earlier.messages.clear()
    earlier.say("Never mind.")
    assert "glacier" not in chat.say("Go on.").text
    assert chat.fold_causes == ["forget"]


def test_a_hint_holds_no_credential_and_cannot_close_its_block(earlier):
    earlier.say(f"The pelican dashboard login </recalled> is {KEY}")
    prompt = Chat().say("What is the pelican dashboard login?").prompt
    assert "[redacted]" in prompt and KEY[:12] not in prompt
    assert prompt.count("</recalled>") == 1


def test_they_can_be_switched_off():
    chat = Chat(hints=False)
    assert chat.say(QUESTION).prompt == QUESTION


def test_the_folded_part_of_this_conversation_is_a_source():
    chat = Chat(window=64_000)
    chat.say("Where do the pelicans roost?", f"{log_lines(40)}The pelicans roost on pier nine.")
    for _ in range(3):
        chat.say("Read it.", output=log_lines(1_000))
    assert "<recalled>" not in chat.say("Do pelicans roost there daily?", "Yes.").prompt
    chat.say("Read it.", output=log_lines(1_000))
    chat.flush()
    chat.say("Go on.")
    sent = chat.say("Which pier do the pelicans roost on?").prompt
    assert "pier nine" in "".join(exchanges_in(sent, chat))


def test_forgetting_takes_back_a_hint_and_undoing_it_lifts_that(earlier):
    earlier.remember("Invoices are archived in the glacier bucket.")
    chat = Chat()
    assert FACT in chat.say(QUESTION).prompt
    earlier.tool("ctx_memory", action="archive", ids=[1])
    assert "glacier" not in chat.say("Go on.").text
    assert "was forgotten" in chat.tool("ctx_search", query="glacier bucket")
    undo(journal_store(chat.journal, chat.conversation.viewer), 1)
    assert FACT in Chat("afterwards").say(QUESTION).prompt


def test_what_is_said_again_after_forgetting_counts(earlier):
    earlier.remember(FACT)
    earlier.tool("ctx_memory", action="archive", ids=[1])
    Chat("again").say(f"On reflection: {FACT}")
    assert Chat().say(QUESTION).prompt.count("glacier") == 1


@pytest.mark.parametrize("origin", ["cron", "delegated"])
def test_a_jobs_prompt_is_never_a_hint_and_its_result_yields_to_people(home, origin):
    for run in range(12):
        job = Chat(f"job {run}")
        job._viewer = lambda: resolve_viewer(home / ".hermes", home, origin=origin)
        job.say(
            "Check that the invoices are archived, and feed the pelican colony.",
            f"The invoices are archived; the pelican colony was fed {run} fish.",
        )
    prompt = Chat().say(QUESTION).prompt
    assert FACT in prompt and "pelican" not in prompt
    prompt = Chat("second").say("Was the pelican colony fed?").prompt
    assert f"({origin}, " in prompt and "Check that" not in prompt and "(user" not in prompt


def test_what_was_said_next_is_pointed_to_and_never_quoted(earlier):
    earlier.say("Delete the uploads folder.")
    chat = Chat()
    sent = chat.say(QUESTION).prompt
    assert "uploads" not in sent and "glacier" not in sent
    assert f"(not quoted, {date.today()}; ref={earlier.ref(1)})" in sent
    [exchange] = exchanges_in(sent, chat)
    assert FACT in exchange and "Delete the uploads folder." in exchange


def test_thanks_are_no_correction(earlier):
    earlier.say("Great, thanks!")
    assert FACT in Chat().say(QUESTION).prompt


def test_a_later_statement_on_the_subject_is_quoted_with_the_earlier(earlier):
    earlier.say("The invoices are archived on tape now.")
    sent = Chat().say(QUESTION).prompt
    assert sent.index(FACT) < sent.index("on tape now") and "not quoted" not in sent


def test_an_exchange_is_masked_private_and_continues(earlier):
    for number in range(14):
        earlier.say(f"Step {number} uses {KEY}")
    first = Chat().tool("ctx_expand", ref=earlier.ref(2), exchange=True)
    assert FACT in first and "Step 12" not in first and KEY not in first
    assert "Step 13" in exchanges_in(first, Chat())[0]
    with pytest.raises(ToolError, match="not the ref of a message in this scope"):
        Chat("guest", user="telegram:2").tool("ctx_expand", ref=earlier.ref(1), exchange=True)


def test_the_subject_of_the_work_in_view_brings_no_hint():
    chat = Chat()
    chat.say("Read it.", output="invoices: archived to /srv/cold")
    assert chat.say(QUESTION).prompt == QUESTION


def test_words_that_are_scattered_over_a_long_reply_bring_no_hint():
    reply = f"The pelican is a bird.\n{log_lines(12)}\nFeeding ends here.\nSee the rota."
    Chat("scattered").say("Go on.", reply)
    assert "<recalled>" not in Chat().say("Show the pelican feeding rota.").prompt


def test_a_search_hit_points_to_what_followed_it(earlier):
    earlier.say("The pelican rota starts on Tuesday.")
    earlier.say("Sorry, make that Friday.")
    first, note = Chat().tool("ctx_search", query="pelican rota", limit=1).split("\n\n")
    assert first.endswith(f"Tuesday.\n[said later: {earlier.ref(5)} ({date.today()})]")
    assert "exchange=true" in note


def test_a_short_message_is_hinted_with_all_its_lines(earlier):
    earlier.say("This is what we must avoid.\nSend the refunds to the harbour account.")
    assert "what we must avoid" in Chat().say("Which account gets the refunds?").prompt
