"""Let the user end a command's wait for Magic Context.

Hermes' Ctrl-C interrupts only a turn, and quits during a command. A gateway has no such key.
"""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import magic_hermes_bridge as bridge

from . import internals

_waiting: dict[str, threading.Event] = {}


def interrupt(session_id: str) -> bool:
    """Interrupt the session's running command, and tell whether there was one."""
    if asked := _waiting.get(session_id):
        asked.set()
    return asked is not None


@contextmanager
def interruptible(session_id: str) -> Iterator[None]:
    """Let each interrupt end one wait, so that the command can still put things in order."""
    asked = _waiting[session_id] = threading.Event()

    def take_interrupt() -> bool:
        is_asked = asked.is_set() or take_ctrl_c()
        asked.clear()
        return is_asked

    try:
        with internals.catching_ctrl_c() as take_ctrl_c, bridge.interruptible(take_interrupt):
            yield
    finally:
        _waiting.pop(session_id, None)
