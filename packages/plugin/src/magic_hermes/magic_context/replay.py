"""Magic Context on a recording, in a throwaway home, with filler for the historian's summaries."""

from __future__ import annotations

import threading
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import magic_hermes_bridge as bridge
from magic_hermes_governor.conversation import Conversation, Options
from magic_hermes_governor.message import Message
from magic_hermes_governor.model import ChatModel, Completion, Usage
from magic_hermes_governor.providers import Budget
from magic_hermes_governor.repair import LiveJournal
from magic_hermes_governor.replay import Recording, Requests, Score
from magic_hermes_governor.tokens import text_tokens
from magic_hermes_governor.viewer import resolve_viewer

from .agents.runner import ChildError, Job
from .backend import MagicContextFactory

_FILLER = "A summary. " * 20


class ReplayFailed(Exception):
    """Magic Context was left out of a request, so the figures would be the governor's."""


def score_magic_context(runtime: bridge.Runtime, recording: Recording, budget: Budget) -> Score:
    """Score a recording on Magic Context, including what its historian would have read."""
    runner, budget = _FillerRunner(), replace(budget, model="replay")
    with bridge.throwaway_home() as home:
        journal = LiveJournal(home / "journal.db", lambda _: None)
        with closing(journal.current):
            viewer, backends = resolve_viewer(home, home), MagicContextFactory(runtime, runner)
            conversation = Conversation(journal, "replay", backends, Options(hints=False), viewer)
            conversation.attach(ChatModel(budget.model, budget.window), lambda _: None)
            requests = _requests(conversation, recording, budget)
            score = recording.score(requests, budget.prices, budget.tools, checkpoints=True)
            conversation.try_close()
            if errors := conversation.snapshot().events("error"):
                raise ReplayFailed(errors[0].body["error"])
    for usage in runner.usages:
        score.bill.add_background(budget.prices, usage)
    return score


def _requests(conversation: Conversation, recording: Recording, budget: Budget) -> Requests:
    messages = recording.messages
    for step in recording.steps:
        history = messages[:step]
        if not history:
            continue
        now = recording.times[step]
        bridge.shared_pool().set_clock(now - recording.times[0])
        if history[-1].role == "user":
            conversation.open_turn(history, conversation.viewer)
        fitted = conversation.prepare("", history, replace(budget, now=now)).fitted
        conversation.observe_response(Usage(fitted.estimate))
        yield step, [Message("system", fitted.system), *(item.message for item in fitted.items)]
        if not messages[step].calls:
            conversation.close_turn(messages[: step + 1])


class _FillerRunner:
    job_limits = (0, 0)

    def __init__(self) -> None:
        self.usages: list[Usage] = []

    def complete(
        self,
        conversation: ChatModel,
        wanted: str | None,
        messages: list[dict[str, str]],
        cancelled: threading.Event,
        **options: Any,
    ) -> Completion:
        size = sum(text_tokens(message["content"]) for message in messages)
        answer = bridge.filler_summary(messages[-1]["content"], _FILLER) or ""
        self.usages.append(Usage(size, output=text_tokens(answer)))
        return Completion(answer, False, Usage(size))

    def can_resend(self, conversation: ChatModel) -> bool:
        return False

    def send(
        self, conversation: ChatModel, request: dict[str, Any], cancelled: threading.Event
    ) -> Completion:
        raise ChildError("a replay sends no request")

    def has_one_slot(self, conversation: ChatModel) -> bool:
        return False

    def run_agent(self, job: Job, conversation: ChatModel, wanted: str | None) -> str:
        raise ChildError("a replay runs no agents")

    def private_paths(self) -> list[Path]:
        return []

    def historian_window(self, conversation: ChatModel) -> int:
        return conversation.window

    def sees_images(self, model: ChatModel) -> bool:
        return False

    def may_work_in_background(self) -> bool:
        return False
