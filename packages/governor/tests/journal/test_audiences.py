import sqlite3
from contextlib import closing

import pytest

from magic_hermes_governor.journal import Messages
from magic_hermes_governor.journal.audience import participants_of, stored_audience
from magic_hermes_governor.journal.database import Journal
from magic_hermes_governor.search.expand import expand
from magic_hermes_governor.viewer import resolve_viewer
from testbed.chat import Chat

from ..fixtures import ANN, CRON, PROJECT, TERMINAL, THREAD, format_1_journal

SECRET = "purple-otter-4411"


def visible(messages):
    condition, parameters = messages.condition()
    sql = f"SELECT b.conversation FROM messages m JOIN branches b ON message = id WHERE {condition}"
    return {conversation for (conversation,) in messages.journal.query(sql, parameters)}


@pytest.mark.parametrize(("has_state_db", "chat"), [(True, "-100"), (False, THREAD)])
def test_an_old_thread_stops_belonging_to_its_first_speaker(tmp_path, has_state_db, chat):
    path = format_1_journal(tmp_path)
    if not has_state_db:
        (tmp_path / "state.db").unlink()
    journal = Journal.open(path)

    assert [stored_audience(journal, each) for each in (TERMINAL, CRON, ANN, THREAD)] == [
        ("terminal", ""),
        ("cron", ""),
        ("direct", "telegram:1"),
        ("shared", f"chat:telegram:{chat}"),
    ]
    assert set(participants_of(journal, THREAD)) == {"telegram:1", "telegram:2"}
    ann, bob, eve = (
        visible(Messages(journal, resolve_viewer(tmp_path, tmp_path, f"telegram:{n}")))
        for n in "123"
    )
    assert (ann, ann & bob, eve) == ({ANN, THREAD}, {THREAD}, set())


def test_a_direct_chat_that_was_filed_under_the_gateways_checkout_stays_its_users(tmp_path):
    path = format_1_journal(tmp_path)
    with closing(sqlite3.connect(path)) as old, old:
        old.execute("UPDATE messages SET scope = ? WHERE conversation = ?", [PROJECT, ANN])
    viewer = resolve_viewer(tmp_path, tmp_path, reader="telegram:1")
    assert ANN in visible(Messages(Journal.open(path), viewer))


@pytest.mark.parametrize(
    ("said", "reply"),
    [
        (f"The password for the lobby printer is {SECRET}", f"The printer takes {SECRET}, noted."),
        (f"大厅打印机的密码是{SECRET}", f"好的，已记下{SECRET}。"),
        (f"Пароль от принтера: {SECRET}", f"Запомнил {SECRET}"),
        ("Do you know the printer's password?", f"It is {SECRET}."),
    ],
)
def test_a_bare_repetition_of_a_password_is_masked_in_other_conversations(said, reply):
    earlier, later = Chat("earlier"), Chat("later")
    earlier.say(said, reply)
    assert SECRET in earlier.tool("ctx_expand", ref=earlier.ref(2))
    messages = Messages(later.journal, later.conversation.viewer.in_conversation("later"))
    assert expand(messages, earlier.ref(2)) == reply.replace(SECRET, "[redacted]")
