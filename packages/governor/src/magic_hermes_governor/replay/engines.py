"""The requests that the embedded backend, and no engine at all, would send for a recording."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing

from ..fitting.governor import Draft, Governor
from ..journal.database import Journal
from ..message import Message
from ..providers.limits import Budget
from ..transcript.transcript import Transcript
from .score import Recording

Requests = Iterator[tuple[int, list[Message]]]


def embedded_requests(recording: Recording, budget: Budget) -> Requests:
    with closing(Journal.in_memory()) as journal:
        transcript = Transcript(journal, "replay")
        items = transcript.record(recording.messages).items()
        governor = Governor(transcript, "replay")
        for step in recording.steps:
            fitted = governor.fit(Draft("", items[governor.needs_after : step]), budget)
            yield step, [item.message for item in fitted.items]
