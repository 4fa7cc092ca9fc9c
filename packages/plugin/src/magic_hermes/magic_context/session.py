"""Which upstream session a conversation is. Upstream cannot undo, so a rewind makes a new one."""

from __future__ import annotations

import secrets
from collections.abc import Callable
from typing import TypedDict, TypeVar

import magic_hermes_bridge as bridge
from magic_hermes_governor.conversation import ConversationContext
from magic_hermes_governor.journal import Journal, Slot, Transcript, read_state
from magic_hermes_governor.model import Model

from .agents.runner import AgentRunner
from .project import upstream_project

T = TypeVar("T")


class _Stored(TypedDict):
    id: str
    forked_from: str | None
    conversation: str
    scope: str


_STATE: Slot[_Stored | None] = Slot("upstream session", None)


def upstream_session_id(transcript: Transcript) -> str | None:
    return _own_id(transcript.state(_STATE), transcript.id)


def stored_session_id(journal: Journal, conversation: str) -> str | None:
    return _own_id(read_state(journal, conversation, _STATE), conversation)


def _own_id(stored: _Stored | None, conversation: str) -> str | None:
    """A branch starts with its parent's state, and so with its parent's session."""
    return stored["id"] if stored and stored["conversation"] == conversation else None


class UpstreamSession:
    def __init__(
        self,
        runtime: bridge.Runtime,
        context: ConversationContext,
        host: bridge.Host,
        runner: AgentRunner,
    ) -> None:
        self._runtime, self._context, self._host = runtime, context, host
        self._runner = runner
        self._model: Model | None = None
        self.session: bridge.Session | None = None

    def call(self, work: Callable[[bridge.Session], T]) -> T:
        try:
            return work(self._current())
        except bridge.HistoryRewound:  # raised before anything was done
            self._fork(new_name=True)
            return work(self._current())

    def close(self) -> None:
        if self.session:
            self.session.close()
        self.session = None

    def _current(self) -> bridge.Session:
        transcript, scope = self._context.transcript, self._context.scope
        stored = transcript.state(_STATE)
        if stored is None or stored["conversation"] != transcript.id:
            stored = self._fork(new_name=False)  # a new conversation, or the start of a /branch
        elif stored["scope"] != scope.key:
            stored = self._fork(new_name=True)  # work in flight stays with the old scope
        if self.session is None or self.session.id != stored["id"]:
            self.close()
            self.session = bridge.Session(
                self._runtime,
                stored["id"],
                upstream_project(scope),
                self._described_model(),
                self._host,
                forked_from=stored["forked_from"],
            )
        elif self._model != self._context.model:
            self.session.model = self._described_model()
        return self.session

    def _fork(self, *, new_name: bool) -> _Stored:
        transcript = self._context.transcript
        earlier = transcript.state(_STATE)
        stored = _Stored(
            id=f"{transcript.id}-{secrets.token_hex(3)}" if new_name else transcript.id,
            forked_from=earlier["id"] if earlier else None,
            conversation=transcript.id,
            scope=self._context.scope.key,
        )
        transcript.set_state(_STATE, stored)
        return stored

    def _described_model(self) -> bridge.Model:
        model = self._model = self._context.model
        limits = (model.window, self._context.budget.reply, self._runner.historian_window(model))
        sees_images = self._runner.sees_images(model)
        return bridge.Model(model.provider, model.name, *limits, sees_images)
