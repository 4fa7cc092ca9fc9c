"""The requests that the embedded backend would send for a recording."""

from __future__ import annotations

from contextlib import closing
from dataclasses import replace

from ..fitting.governor import Draft, Governor
from ..journal.database import Journal
from ..model import Usage
from ..providers.limits import Budget
from ..transcript.transcript import Transcript
from .score import Recording, Requests


def embedded_requests(recording: Recording, budget: Budget) -> Requests:
    with closing(Journal.in_memory()) as journal:
        transcript = Transcript(journal, "replay")
        items = transcript.record(recording.messages).items()
        governor = Governor(transcript, "replay")
        for step in recording.steps:
            budget = replace(budget, now=recording.times[step])
            fitted = governor.fit(Draft("", items[governor.needs_after : step]), budget)
            governor.observe_cache(budget, Usage(fitted.estimate), extends_last=not fitted.receipt)
            yield step, [item.message for item in fitted.items]
