"""Fit requests that must leave no trace: a background agent's, or any when the journal fails."""

from __future__ import annotations

from ..fitting.budget import Budget
from ..fitting.governor import Draft, Governor
from ..journal.database import Journal
from ..journal.transcript import Transcript
from ..providers.common import Payload, RequestFormat
from .request import with_history, with_room_for_reply


class UnrecordedConversation:
    def __init__(self) -> None:
        self._transcript = Transcript(Journal.in_memory(), "unrecorded")
        self._governor = Governor(self._transcript, "unrecorded")

    def fit(
        self, request_format: RequestFormat, request: Payload, budget: Budget
    ) -> tuple[Payload, int]:
        """The request, and our estimate of its tokens."""
        system, sent = request_format.read(request)
        draft = Draft(system, self._transcript.history(sent).items(), managed=True)
        fitted = self._governor.fit(draft, budget)
        written = with_history(request_format, request, fitted)
        return with_room_for_reply(written, fitted, budget), fitted.estimate

    def observe_usage(self, budget: Budget, estimate: int, prompt_tokens: int) -> None:
        self._governor.observe_usage(budget, estimate, prompt_tokens)

    def close(self) -> None:
        self._transcript.journal.close()
