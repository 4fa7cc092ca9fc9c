"""The export that the first release wrote, beside the journal that it was made from."""

import json
import shutil
from pathlib import Path

from testbed.chat import Chat
from testbed.holdings import journal_path, texts

from .support import imported

FORMAT_1 = Path(__file__).parents[1] / "fixtures/format-1"
LINES = [json.loads(line) for line in (FORMAT_1 / "export.jsonl").read_text().splitlines()]


def test_it_holds_what_the_journal_does_under_the_same_refs():
    journal_path().parent.mkdir(parents=True)
    shutil.copy(FORMAT_1 / "journal.db", journal_path())
    original = texts()
    journal_path().unlink()
    assert imported(str(FORMAT_1 / "export.jsonl")).memories == 2
    assert (texts(), len(original)) == (original, 8)
    refs = {record["ref"] for line in LINES for record in line.get("records", [])}
    assert {ref for (ref,) in Chat().journal.query("SELECT ref FROM messages")} == refs


def test_a_conversation_resumes_from_it():
    imported(str(FORMAT_1 / "export.jsonl"))
    chat = Chat(LINES[0]["id"])
    chat.messages = [*LINES[0]["messages"]]
    assert "Order cobalt glaze." in chat.say("Where were we?").system
    refs = [record["ref"] for record in LINES[0]["records"]]
    assert [entry.ref for entry in chat.transcript.entries[:-2]] == refs
