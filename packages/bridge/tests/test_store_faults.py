"""The store, or the sidecar, changes under a running session."""

import os
import signal
import sqlite3
import time
from contextlib import closing

import pytest

from magic_hermes_bridge import SidecarTimeout, StoreRefused, store_path

from .support import eventually, is_gone, query


def seconds_to_fail(chat, error, words):
    started = time.monotonic()
    with pytest.raises(error, match=words):
        chat.render()
    return time.monotonic() - started


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda: store_path().unlink(), "deleted or replaced"),
        (lambda: query("UPDATE schema_migrations SET version = 80"), "migrated the store"),
    ],
)
def test_a_store_that_changed_is_opened_afresh_and_the_user_is_told(probe, change, words):
    chat = probe()
    before = chat.act("facts")["pid"]
    change()
    assert chat.act("facts")["pid"] != before
    assert is_gone(before)
    assert words in chat.host.notices.get(timeout=10).text
    assert store_path().exists()


def test_a_locked_store_costs_one_short_wait(probe):
    chat = probe()
    render = chat.ask("Hello.")
    with closing(sqlite3.connect(store_path())) as other:
        other.execute("BEGIN IMMEDIATE")
        first, second = (seconds_to_fail(chat, StoreRefused, "locked") for _ in range(2))
    assert 2 <= first < 10
    assert second < 2
    assert chat.render() == render


def test_a_stopped_sidecar_costs_one_short_wait(probe):
    chat = probe()
    render, pid = chat.ask("Hello."), chat.act("facts")["pid"]
    process = chat.session._pool._running(chat.session.runtime, chat.session.project).process
    eventually(lambda: process._heard_at)
    os.kill(pid, signal.SIGSTOP)
    try:
        first, second = (seconds_to_fail(chat, SidecarTimeout, "stopped") for _ in range(2))
        assert chat.session.is_behind()
    finally:
        os.kill(pid, signal.SIGCONT)
    assert first < 10
    assert second < 1
    eventually(lambda: not chat.session.is_behind() and not process.is_silent(0))
    assert chat.render() == render
