"""Conversations that take several batches to write."""

from contextlib import closing

import pytest

from magic_hermes_governor.journal import index
from magic_hermes_governor.journal.database import Journal
from magic_hermes_governor.message import from_chat
from magic_hermes_governor.transfer import archive as archives
from magic_hermes_governor.transfer.archive import Archive, ArchivedMessage, Reiterable

COUNT = 2_345
LAST_MOMENT_OF_A_DAY = 1_779_926_399.9999995


def text(n):
    return f'Straße "w{n}" \\ \0 \ud83d 東京\n'


def said(count=COUNT):
    for n in range(count):
        message = from_chat({"role": "assistant" if n % 2 else "user", "content": text(n)})
        yield ArchivedMessage(message, LAST_MOMENT_OF_A_DAY + n, "shop")


def write(journal, read, kept=0):
    return sum(archives.write(journal, Archive("c", Reiterable(read)), kept, redact=False))


def hits(journal, word):
    return journal.query("SELECT count(*) FROM passages(?)", [word])[0][0]


@pytest.fixture
def journal(tmp_path):
    with closing(Journal.open(tmp_path / "journal.db")) as journal:
        yield journal


def test_every_message_is_stored_attributed_and_indexed(journal):
    assert write(journal, said) == COUNT
    stored = list(archives.read(journal, "c").said)
    assert [each[:2] for each in stored] == [each[:2] for each in said()]
    assert [each.spans[0].is_own for each in stored] == [n % 2 == 0 for n in range(COUNT)]
    assert [hits(journal, word) for word in ("w0", "w2344", "strasse")] == [1, 1, COUNT]


def test_removing_them_leaves_no_term_in_the_index(journal):
    write(journal, said)
    with journal.transaction() as db:
        for message_id, each in enumerate(said(), 1):
            index.remove(db, message_id, each.message)
    journal.query("CREATE VIRTUAL TABLE temp.words USING fts5vocab(main, passages, row)")
    assert journal.query("SELECT term FROM temp.words") == []


def test_a_source_that_fails_keeps_its_whole_batches_and_can_go_on(journal):
    def failing():
        yield from said(1_500)
        raise OSError("the disk is gone")

    with pytest.raises(OSError, match="the disk is gone"):
        write(journal, failing)
    kept = archives.overlap(journal, Archive("c", Reiterable(said))).shared
    assert (kept, write(journal, said, kept)) == (1_000, COUNT - 1_000)
    assert [each.message.text for each in archives.read(journal, "c").said] == [
        text(n) for n in range(COUNT)
    ]
