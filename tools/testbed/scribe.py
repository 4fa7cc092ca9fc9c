"""Script the model that writes checkpoints."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Any

from magic_hermes_governor.checkpoints import CheckpointJob, CheckpointWriter
from magic_hermes_governor.model import ChatModel, Completion, Usage

from .chat import Chat

Script = str | Callable[[threading.Event], str]


class Scribe:
    """Answers with `script`: a text, or a function of the cancelling event."""

    def __init__(self, script: Script = "Goal: Finish.", *, is_local: bool = False) -> None:
        self.script, self.is_local, self.is_own_model = script, is_local, True
        self.resent: list[list[dict[str, Any]]] = []
        """The messages of each request that went to the conversation's own model."""
        self.excerpts: list[str] = []

    def can_resend(self, conversation: ChatModel) -> bool:
        return self.is_own_model

    def has_one_slot(self, conversation: ChatModel) -> bool:
        return self.is_local

    def send(
        self, conversation: ChatModel, request: dict[str, Any], cancelled: threading.Event
    ) -> Completion:
        self.resent.append(request["messages"])
        return self._answer(cancelled, Usage(9_000, cache_read=8_000, output=70))

    def complete(
        self,
        conversation: ChatModel,
        wanted: str | None,
        messages: list[dict[str, str]],
        cancelled: threading.Event,
        **options: Any,
    ) -> Completion:
        self.excerpts.append(messages[-1]["content"])
        return self._answer(cancelled, Usage(900, output=70))

    def _answer(self, cancelled: threading.Event, usage: Usage) -> Completion:
        text = self.script if isinstance(self.script, str) else self.script(cancelled)
        return Completion(text, False, usage)


def checkpoint(chat: Chat, *lines: str) -> None:
    """Give a chat a checkpoint of all that it holds, as if its model had answered these lines."""
    chat.conversation.save()
    job = CheckpointJob(chat.conversation.id, ChatModel("scripted"))
    CheckpointWriter(chat.journal, Scribe("\n".join(lines))).write_all(job, threading.Event())
