from pathlib import Path

from magic_hermes_governor.attribution.hermes import STEER_CLOSE, STEER_OPEN
from magic_hermes_governor.attribution.spans import Kind
from magic_hermes_governor.journal.authorship import OWN_SPAN
from magic_hermes_governor.journal.database import Journal
from magic_hermes_governor.transcript.transcript import Transcript
from testbed.chat import KEY, Chat

from ..fixtures import ANN, CRON, THREAD, format_1_journal


def own_words(transcript):
    return [transcript.own_words(entry) for entry in transcript.entries if entry.has_own_words]


def test_spans_outlast_a_restart_and_reach_requests_and_sql():
    chat = Chat(user="telegram:1")
    chat.say("Why?\n```\nmust retry\n```", output=f"ok\n\n{STEER_OPEN}Use tabs.{STEER_CLOSE}")
    assert [item.own_words for item in chat.fitted.items] == ["Why?", "", "Use tabs."]
    chat.restart()
    assert own_words(chat.transcript) == ["Why?", "Use tabs."]
    rows = chat.journal.query(f"SELECT kind, speaker FROM spans WHERE {OWN_SPAN} ORDER BY message")
    assert rows == [("words", "telegram:1"), ("steer", "telegram:1")]


def test_a_steer_that_lands_on_an_earlier_turns_result_is_kept():
    chat = Chat()
    chat.say("Read it.", output="A walrus.")
    ref = chat.ref(3)
    chat.messages[2] = {
        **chat.messages[2],
        "content": f"A walrus.\n\n{STEER_OPEN}Use tabs.{STEER_CLOSE}",
    }
    chat.say("Go on.")
    chat.restart()
    assert own_words(chat.transcript) == ["Read it.", "Use tabs.", "Go on."]
    assert (chat.ref(3), chat.recorded[2]) == (ref, chat.messages[2]["content"])
    assert ref in Chat("other").tool("ctx_search", query="tabs")


def test_spans_fit_a_text_that_was_masked():
    chat = Chat(redact=True)
    chat.say(f"See:\n```\nkey = {KEY}\n```\nRotate it.")
    assert own_words(chat.transcript) == ["See:\nRotate it."]


def test_the_migration_attributes_old_messages():
    journal = Journal.open(format_1_journal(Path.home() / ".hermes"))

    def speakers(session):
        spans = [span for entry in Transcript(journal, session).entries for span in entry.spans]
        return {span.speaker for span in spans if span.is_own}

    assert speakers(ANN) == {"telegram:1"}
    assert len(speakers(THREAD)) == 2
    assert not any(words.startswith("[") for words in own_words(Transcript(journal, THREAD)))
    assert speakers(CRON) == set()
    assert Transcript(journal, CRON).entries[0].spans[0].kind is Kind.JOB
    assert journal.query("SELECT id FROM messages EXCEPT SELECT message FROM spans") == []
