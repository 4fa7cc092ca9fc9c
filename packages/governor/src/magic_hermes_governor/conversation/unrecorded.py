"""Fit requests that must leave no trace: a background agent's, or any when the journal fails."""

from __future__ import annotations

from ..fitting.governor import Draft, Governor
from ..journal.database import Journal
from ..model import ChatModel
from ..providers.common import Payload, RequestFormat
from ..providers.refusals import Refusal
from ..providers.remedies import SentRequest
from ..providers.route import Route, RouteState
from ..transcript.transcript import Transcript
from .request import with_history


class UnrecordedConversation:
    def __init__(self, knows: RouteState | None = None) -> None:
        self._transcript = Transcript(Journal.in_memory(), "unrecorded")
        self._governor = Governor(self._transcript, "unrecorded")
        self._state = knows or {}
        self._latest: tuple[Route, SentRequest] | None = None

    def fit(self, request_format: RequestFormat, request: Payload, model: ChatModel) -> SentRequest:
        route = Route(self._state, model)
        budget = route.budget(request, target=model.window)
        system, messages = request_format.read(request)
        draft = Draft(system, self._transcript.history(messages).items(), managed=True)
        fitted = self._governor.fit(draft, budget)
        written = with_history(request_format, request, fitted)
        sent = route.finish(request_format, fitted.sent_as(written, budget))
        self._latest = route, sent
        return sent

    def observe_usage(self, prompt_tokens: int) -> None:
        if self._latest:
            route, sent = self._latest
            self._governor.observe_usage(sent.budget, sent.estimate, prompt_tokens)
            route.observe_answer()

    def observe_refusal(self, refusal: Refusal) -> bool:
        """Learn from a refusal, and say whether the request is worth sending again."""
        if self._latest is None:
            return False
        route, sent = self._latest
        remedy = route.observe_refusal(refusal, sent)
        if remedy.overflow_tokens:
            self._governor.observe_usage(sent.budget, sent.estimate, remedy.overflow_tokens)
        return remedy.retry

    def close(self) -> None:
        self._transcript.journal.close()
