import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from magic_hermes_governor.hermes_db.reader import as_chat, read_host_rows
from magic_hermes_governor.journal.database import Journal, set_aside_files
from magic_hermes_governor.repair.repair import examine, repair_file
from magic_hermes_governor.repair.restoring import LOST
from magic_hermes_governor.repair.salvage import salvaged
from magic_hermes_governor.transcript.transcript import Transcript
from testbed.chat import Chat

from ..fixtures import BRANCH, CRON, FORMAT_1, TERMINAL, format_1_journal

PAGE = 4096


@pytest.fixture
def path():
    path = format_1_journal(Path.home() / ".hermes")
    Journal.open(path).close()
    return path


def sql(path, statement):
    with closing(sqlite3.connect(path)) as db, db:
        return db.execute(statement).fetchall()


def holdings(path):
    with closing(Journal.read_only(path)) as journal:
        owners = dict(journal.query("SELECT id, owner FROM conversations"))
        transcripts = [Transcript(journal, name) for name in owners]
        texts = {t.id: [t.read(entry).text for entry in t.entries] for t in transcripts}
        return texts, owners, journal.query("SELECT holder, content FROM facts")


def overwrite(path, at, data):
    with path.open("r+b") as file:
        file.seek(at)
        file.write(data)


def flip_a_bit_of_the_first_message(path):
    [(body,)] = sql(path, "SELECT body FROM messages WHERE id = 1")
    overwrite(path, path.read_bytes().index(body) + 30, bytes([body[30] ^ 4]))


def resumed(session):
    chat = Chat(session)
    chat.messages = [as_chat(row) for row in read_host_rows(chat.home, [session]) if row["active"]]
    return chat


def test_a_flipped_bit_met_by_a_search_is_restored_from_hermes(path):
    before = holdings(path)
    flip_a_bit_of_the_first_message(path)
    assert examine(path).problem == "unreadable messages: 1"
    chat = Chat(TERMINAL)
    assert "HX-40" in chat.tool("ctx_search", query="greenhouse heater")
    assert chat.told == [
        "the journal was damaged and has been repaired (messages restored from Hermes: 1; lost: 0)"
    ]
    assert (holdings(path), set_aside_files(path), examine(path).problem) == (before, [], "")


def test_a_message_that_hermes_lacks_is_the_only_loss_and_its_list_brings_it_back(path):
    texts, *rest = holdings(path)
    chat = resumed(TERMINAL)
    (chat.home / "state.db").unlink()
    flip_a_bit_of_the_first_message(path)
    assert repair_file(path, redact=False).messages == (0, 1)
    lacking = {name: [LOST, *texts[name][1:]] for name in (TERMINAL, BRANCH)}
    assert holdings(path) == (texts | lacking, *rest)
    chat.say("Go on.")
    assert chat.recorded[:-2] == texts[TERMINAL]


@pytest.mark.parametrize("table", ["branches", "messages", "passages_data", "spans", "state"])
def test_a_table_whose_pages_are_gone_costs_no_message_and_no_memory(path, table):
    before = holdings(path)
    [(root,)] = sql(path, f"SELECT rootpage FROM sqlite_master WHERE name = '{table}'")
    overwrite(path, (root - 1) * PAGE, b"\xff" * PAGE)
    assert examine(path).problem
    damaged = path.read_bytes()
    assert repair_file(path, redact=False).kept.read_bytes() == damaged
    assert (holdings(path), examine(path).problem) == (before, "")
    assert "HX-40" in Chat(TERMINAL).tool("ctx_search", query="greenhouse heater")


def test_rows_below_a_damaged_page_are_found_without_it(path):
    chat = Chat()
    for number in range(40):
        chat.remember(f"Rule {number}: {f'word{number} ' * 40}")
    before = holdings(path)
    [(root,)] = sql(path, "SELECT rootpage FROM sqlite_master WHERE name = 'facts'")
    overwrite(path, (root - 1) * PAGE, b"\xff" * PAGE)
    repair_file(path, redact=False)
    assert holdings(path) == before


def test_a_lost_reader_is_asked_of_hermes_or_else_is_nobody(path):
    texts, owners, facts = holdings(path)
    [(root,)] = sql(path, "SELECT rootpage FROM sqlite_master WHERE name = 'conversations'")
    overwrite(path, (root - 1) * PAGE, b"\xff" * PAGE)
    repair_file(path, redact=False)
    assert holdings(path) == (texts, owners | {CRON: f"unknown:{CRON}"}, facts)


def test_a_page_of_messages_comes_back_from_hermes(path):
    before = holdings(path)
    [(body,)] = sql(path, "SELECT body FROM messages WHERE id = 20")
    overwrite(path, path.read_bytes().index(body) // PAGE * PAGE, b"\xff" * PAGE)
    restored, lost = repair_file(path, redact=False).messages
    assert (restored > 5, lost, holdings(path)) == (True, 0, before)


@pytest.mark.parametrize("place", [b"SQLite format 3", b"CREATE TABLE facts", b"merged_into"])
def test_a_damaged_header_or_schema_costs_nothing(path, place):
    before = holdings(path)
    overwrite(path, path.read_bytes().rindex(place), b"?" * 10)
    assert "has been repaired" in Chat(TERMINAL).told[0]
    assert holdings(path) == before


def test_a_first_page_that_is_gone_costs_nothing(path):
    before = holdings(path)
    overwrite(path, 0, b"\xff" * PAGE)
    assert "has been repaired" in Chat(TERMINAL).told[0]
    assert holdings(path) == before


def test_a_branch_that_is_gone_is_laid_out_as_hermes_has_it(path):
    before = holdings(path)
    sql(path, f"DELETE FROM branches WHERE conversation = '{TERMINAL}'")
    repair_file(path, redact=False, anew=True)
    assert (holdings(path), sql(path, "SELECT count(*) FROM messages")) == (before, [(40,)])


def test_a_row_of_which_nothing_is_left_is_known_by_its_place(path):
    before = holdings(path)
    sql(path, "UPDATE messages SET fingerprint = '?', digest = '?', body = 7 WHERE id = 5")
    assert repair_file(path, redact=False).messages == (1, 0)
    assert holdings(path) == before


def test_a_value_that_is_no_json_costs_only_itself(path):
    before = holdings(path)
    sql(path, "UPDATE state SET value = '{\"a' WHERE name = 'budget'")
    assert "Paint the shed green." in resumed(TERMINAL).say("Go on.").text
    assert holdings(path)[1:] == before[1:]


def test_a_second_process_writes_into_the_new_file(path):
    other = Chat("other")
    other.say("Hello.")
    repair_file(path, redact=False, anew=True)
    assert other.remember("The gate is blue.").startswith("Saved memory #5")
    other.say("Still here.")
    texts, _, facts = holdings(path)
    assert texts["other"][::2] == ["Hello.", "Still here."]
    assert facts[-1][1] == "The gate is blue."


@pytest.mark.parametrize("lost", [100, PAGE])
def test_what_the_first_release_set_aside_can_be_read(tmp_path, lost):
    kept = tmp_path / "journal.db.corrupt-20260101-000000-1"
    kept.write_bytes(damaged := bytes(lost) + (FORMAT_1 / "journal.db").read_bytes()[lost:])
    with salvaged(kept) as journal:
        assert journal.query("SELECT count(*) FROM messages") == [(40,)]
        assert journal.query("SELECT count(*) FROM facts") == [(4,)]
    assert kept.read_bytes() == damaged
