"""Write a conversation behind, with the events and notices that background work adds to it."""

from __future__ import annotations

import time
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any

from ..errors import JournalCorrupt, JournalError, describe
from ..fail_open import logger
from ..secrets.redaction import mask
from ..transcript.transcript import Transcript

_RETRY_SECONDS = 30


class Saver:
    """Saves a transcript. `log` and `notify` take no lock, so any thread may call them."""

    def __init__(self) -> None:
        self.tell_user: Callable[[str], None] = logger.warning
        self._logged: SimpleQueue[tuple[str, dict[str, Any]]] = SimpleQueue()
        self._told: set[str] = set()
        self._next_try = 0.0

    def log(self, kind: str, body: dict[str, Any]) -> None:
        """Queue an event, which reaches the journal with the next save."""
        self._logged.put((kind, body))

    def notify(self, text: str) -> None:
        """Tell the user, once."""
        if (text := mask(text)) not in self._told:
            self._told.add(text)
            self.log("notice", {"text": text})
            self.tell_user(f"magic-hermes: {text}")

    def save(self, transcript: Transcript, *, urgent: bool) -> None:
        """Write what is waiting. For a while after a failure, only urgent saves try."""
        while not self._logged.empty():
            transcript.log(*self._logged.get())
        if not urgent and time.monotonic() < self._next_try:
            return
        try:
            transcript.flush()
            self._next_try = 0.0
        except JournalCorrupt:
            raise
        except JournalError as error:
            self._next_try = time.monotonic() + _RETRY_SECONDS
            self.notify(
                f"the journal cannot be written; it will catch up later ({describe(error)})"
            )
