"""What one sidecar holds of one session, so that only the difference crosses the pipe."""

from __future__ import annotations

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from ._files import Json
from ._peer import Deadline
from ._types import Render, RenderedMessage


class SessionMirror:
    def __init__(self) -> None:
        self.ids: list[str] = []
        self.host_prompt: str | None = None
        self.serial: int | None = None
        self._render = Render("", (), None)
        self._lock = threading.Lock()

    @property
    def in_use(self) -> bool:
        return self._lock.locked()

    @contextmanager
    def held(self, deadline: Deadline) -> Iterator[None]:
        if not self._lock.acquire(timeout=deadline.remaining):
            raise deadline.missed()
        try:
            yield
        finally:
            self._lock.release()

    def apply(self, items: Sequence[int | Json], reply: Json) -> Render:
        """Rebuild a render. A number among `items` is a message's position in the last one."""
        last = self._render
        messages = tuple(
            last.messages[item]
            if isinstance(item, int)
            else RenderedMessage(item["entry"], item["message"])
            for item in items
        )
        prompt = last.system_prompt if reply["systemPrompt"] is None else reply["systemPrompt"]
        self._render = Render(prompt, messages, reply["summarisedThrough"])
        self.serial = reply["serial"]
        return self._render


def shared_length(first: list[str], second: list[str]) -> int:
    """Count the leading ids that the two lists share."""
    shorter = min(len(first), len(second))
    if first[:shorter] == second[:shorter]:
        return shorter
    return next(index for index in range(shorter) if first[index] != second[index])
