import json
import tracemalloc
from pathlib import Path

import pytest

import magic_hermes_governor.transfer.documents as documents
from magic_hermes_governor.transfer import ImportResult
from testbed.chat import KEY, Chat
from testbed.holdings import held, journal_path, saved, talk, texts

from .support import exported, found, imported, refusal

SAID = ["Where is the café?\u2028Tell me.", "In 青龙 street."]
MESSAGES = talk(*SAID)
LINES = [json.dumps(message, ensure_ascii=False) for message in MESSAGES]
PRETTY = json.dumps(MESSAGES, indent=2, ensure_ascii=False)
SAVED_AS = {
    "list": json.dumps(MESSAGES),
    "windows": ("\ufeff" + PRETTY.replace("\n", "\r\n")).encode(),
    "powershell": PRETTY.encode("utf-16"),
    "request": json.dumps({"model": "m", "messages": MESSAGES}),
    "lines": "\n".join(LINES),
    "lines with gaps": "\n" + "\r\n \r\n".join(LINES) + "\n\n",
    "joined files": "".join(f"\ufeff{line}\n" for line in LINES),
    "jq": "\n".join(json.dumps(message, indent=2) for message in MESSAGES),
    "gateway": "\n".join(['{"role": "session_meta", "tools": []}', *LINES]),
    "save": json.dumps({"session_id": "old", "session_start": "2025-01-02", "messages": MESSAGES}),
    "parts": json.dumps([{"role": "Human", "content": [{"text": text}]} for text in SAID]),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_conversation_is_read_however_it_was_saved_and_only_once(form):
    name = saved(SAVED_AS[form])
    assert imported(name, "s") == ImportResult(["s"], messages=2)
    assert imported(name, "s") == ImportResult(unchanged=1)
    assert texts() == {"s": SAID}


def test_ordinals_are_positions_in_the_file():
    messages = [{"role": "system", "content": "walrus"}, *talk("ok", "ok", "ok", None, "walrus")]
    imported(saved(messages), "s")
    assert found("walrus") == [("s", 6)]


@pytest.mark.parametrize(
    "stamp", [1714557600, 1714557600_000, "1714557600.0", "2024-05-01T10:00:00.0Z"]
)
def test_a_time_is_read_and_holds_for_the_messages_after_it(stamp):
    imported(saved([*talk("a", timestamp=stamp), *talk("b")]), "s")
    assert [said.created for said in held()["s"].said] == [1714557600] * 2


@pytest.mark.parametrize(
    ("content", "error"),
    [
        (f'{LINES[0]}\n{{"role": "user",\n{LINES[1]}', "line 3, column 1: not valid JSON"),
        (f"{LINES[0]}\n\nnonsense", "line 3, column 1: not valid JSON (expecting value)"),
        (PRETTY.replace('"assistant"', "assistant"), "line 7, column 13: not valid JSON"),
        (f'{LINES[0]}\n{{"content": "x"}}', 'line 2: a message needs a "role"'),
        (f"// mine\n{PRETTY}", "line 1, column 1: not valid JSON"),
        (f"```json\n{PRETTY}\n```", "line 1, column 1: not valid JSON"),
        (f"[{LINES[0]},\n]", "line 2, column 1: not valid JSON"),
        (f"{LINES[0]}\n7", "line 2: a message must be a JSON object"),
        (
            [*MESSAGES, {"role": "user", "text": "x"}],
            "item 3 of the list at line 1: a message needs",
        ),
        ({"messages": [{"role": "bot", "content": ""}]}, "line 1: message 1: the role 'bot' is"),
        ({"messages": 3}, 'line 1: "messages" must be a list'),
        (talk("x", tool_calls=3), '"tool_calls" must be a list'),
        (talk([{"type": []}]), 'has a "type" that is not text'),
        ([{"messages": MESSAGES}, MESSAGES[0]], "mixes single messages with whole conversations"),
        ({"format": "magic-hermes", "version": 2}, "not in export format 1; upgrade"),
        (b'[\n{"content": "caf\xe9"}', "line 2: it is not UTF-8 text"),
        ("[" * 102 + "]" * 102, "line 1: it is nested more than 100 levels deep"),
        ("[" * 50_000, "line 1: it is nested more than 100 levels deep"),
        ("", "it holds no messages"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_what_is_wrong_is_named_and_nothing_is_written(content, error):
    assert error in refusal(imported, saved(content), "s")
    assert not journal_path().parent.exists()


@pytest.mark.parametrize("form", SAVED_AS)
def test_it_does_not_matter_where_a_file_is_cut_for_reading(form, monkeypatch):
    monkeypatch.setattr(documents, "_CHUNK_BYTES", 1)
    imported(saved(SAVED_AS[form]), "s")
    assert texts() == {"s": SAID}


def test_a_value_over_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(documents, "MAX_VALUE_CHARS", 2_000_000)
    assert "one value has more than" in refusal(imported, saved(talk("x" * 9_000_000)))


def test_a_conversation_goes_in_and_out_in_far_less_memory_than_its_size(home):
    name = saved({"messages": talk(*"x" * 1_500, attached="y" * 25_000), "id": "s"})
    tracemalloc.start()
    try:
        imported(name)
        exported("out.jsonl")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 20_000_000 < 30_000_000 < Path("out.jsonl").stat().st_size


def test_a_missing_id_is_named():
    assert "give --session ID" in refusal(imported, saved(MESSAGES))


def test_a_longer_file_adds_its_end_and_a_different_one_changes_nothing():
    imported(saved(talk("a", "b")), "s")
    assert imported(saved(talk("a", "b", "c")), "s").messages == 1
    both = [{"id": "t", "messages": talk("x")}, {"id": "s", "messages": talk("a", "other")}]
    assert "'s' differs from it at message 2" in refusal(imported, saved(both))
    assert texts() == {"s": ["a", "b", "c"]}


def test_one_of_several_conversations_can_be_picked():
    name = saved([{"id": each, "messages": talk(each)} for each in "ab"])
    assert "none is 'c'" in refusal(imported, name, "c")
    imported(name, "b")
    imported(saved([{"messages": talk(each)} for each in "xy"]), "set")
    assert texts() == {"b": ["b"], "set-1": ["x"], "set-2": ["y"]}


def test_a_conversation_in_use_is_never_added_to():
    chat = Chat()
    chat.say("hello")
    assert imported(saved(chat.messages), "chat").unchanged == 1
    assert "differs" in refusal(imported, saved(chat.messages + talk("more")), "chat")
    assert texts() == {"chat": ["hello", "Noted."]}


def test_redact_masks_what_is_imported():
    for _ in range(2):
        imported(saved(talk(f"use {KEY}")), "s", redact=True)
    assert texts() == {"s": ["use [redacted]"]}


def test_export_round_trips_byte_for_byte(home):
    chat = Chat(user="telegram:7")
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    chat.messages += talk([{"type": "text", "text": "look"}, image], "A cat.", unknown={"a": [1.5]})
    chat.say("NUL\0, lone \ud83d, \u2028 and 青龙", output="the walrus line")
    chat.remember("Deploy on Fridays.")
    chat.tool("ctx_note", action="write", content="Ask about tusks.")
    imported(saved(MESSAGES), "other")
    before = held()
    exported("first.jsonl")
    assert json.loads(Path("first.jsonl").read_text().splitlines()[0])["messages"] == chat.messages

    (home / ".hermes").rename(home / "elsewhere")
    assert imported("first.jsonl").memories == 1
    assert imported("first.jsonl").memories == 0
    assert held() == before
    exported("second.jsonl")
    assert Path("second.jsonl").read_bytes() == Path("first.jsonl").read_bytes()


def test_a_journal_that_was_set_aside_gives_back_what_the_new_one_lacks():
    Chat("other").say("Only here.")
    chat = Chat()
    chat.say("The walrus is in bay four.")
    chat.say("Go on.", "Going.")
    chat.remember("Deploy on Fridays.")
    with chat.journal.transaction() as db:
        db.execute("UPDATE messages SET body = x'00' WHERE ref = ?", [chat.ref(2)])
    chat.journal.close()
    aside = journal_path().rename("journal.db.corrupt-1")
    del chat.messages[:2]
    chat.restart()
    chat.say("More.", "Done.")

    assert [imported(str(aside)).memories for _ in range(2)] == [1, 0]
    assert texts() == {
        "chat": ["Go on.", "Going.", "More.", "Done."],
        "chat~earlier": ["The walrus is in bay four.", "[a damaged message]"],
        "other": ["Only here.", "Noted."],
    }
