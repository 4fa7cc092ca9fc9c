"""Which upstream session a conversation is. Upstream cannot undo, so a rewind makes a new one."""

from __future__ import annotations

import secrets
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import magic_hermes_bridge as bridge
from magic_hermes_governor.conversation.backend import ConversationContext
from magic_hermes_governor.journal.transcript import Transcript
from magic_hermes_governor.memory.scope import Scope
from magic_hermes_governor.model import Model

from ..hermes import completions, internals

T = TypeVar("T")

_STATE = "upstream session"


def upstream_session_id(transcript: Transcript) -> str | None:
    stored = transcript.state(_STATE)
    return stored["id"] if stored and stored["conversation"] == transcript.id else None


def upstream_project(scope: Scope) -> Path:
    """Upstream keeps no memory for the home folder, and the bridge then makes the stand-in."""
    directory = Path.home() if scope.directory == scope.placeholder_directory else scope.directory
    return bridge.project_directory(directory, home_scope=scope.placeholder_directory)


class UpstreamSession:
    def __init__(
        self, runtime: bridge.Runtime, context: ConversationContext, host: bridge.Host
    ) -> None:
        self._runtime, self._context, self._host = runtime, context, host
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
        if upstream_session_id(transcript) is None:
            self._fork(new_name=False)  # a new conversation, or the start of a /branch
        elif transcript.state(_STATE)["scope"] != scope.key:
            self._fork(new_name=True)  # work in flight stays with the old session and scope
        stored = transcript.state(_STATE)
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

    def _fork(self, *, new_name: bool) -> None:
        transcript = self._context.transcript
        transcript.set_state(
            _STATE,
            {
                "id": f"{transcript.id}-{secrets.token_hex(3)}" if new_name else transcript.id,
                "forked_from": transcript.state(_STATE, {}).get("id"),
                "conversation": transcript.id,
                "scope": self._context.scope.key,
            },
        )

    def _described_model(self) -> bridge.Model:
        model = self._model = self._context.model
        limits = (model.window, self._context.budget.reply, completions.historian_window(model))
        sees_images = internals.sees_images(model.provider, model.name)
        return bridge.Model(model.provider, model.name, *limits, sees_images)
