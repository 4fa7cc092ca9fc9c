"""One agent's place in a conversation. Agents come and go; the conversation is shared."""

from __future__ import annotations

import sys
import weakref
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from magic_hermes_governor.conversation import Conversation
from magic_hermes_governor.errors import ToolError
from magic_hermes_governor.fail_open import logger
from magic_hermes_governor.journal import Transcript
from magic_hermes_governor.memory import Scope
from magic_hermes_governor.model import Model
from magic_hermes_governor.providers import FORMATS

from . import compression, internals, profiles
from .messages import HostMessages, read_messages
from .requests import RequestPath

_BACKGROUND_WAIT_SECONDS = 10


class AgentSession:
    def __init__(self) -> None:
        self.profile = profiles.current()
        self.id = ""
        self.platform = ""
        self.gateway_key = ""
        self.user = ""
        self.model = Model()
        self.requests = RequestPath(weakref.proxy(self))
        self._delegated: tuple[str, Scope] | None = None
        self._earlier_id = ""
        self._session_db: Any = None
        self._agent: Callable[[], Any] = lambda: None

    @property
    def agent(self) -> Any:
        return self._agent()

    @property
    def is_background(self) -> bool:
        """A delegated child, a cron job or a review: nobody types commands there."""
        return self.platform in ("subagent", "cron") or self._session_db is None

    @property
    def conversation(self) -> Conversation:
        conversation = self.profile.conversations.get(self.id, self.scope, self.user)
        if not internals.is_background_review():
            conversation.attach(self.model, _weakly(self.tell_user))
        return conversation

    def bind(self, session_id: str, session_db: Any, agent: Any) -> None:
        if session_id != self.id:
            self._earlier_id, self.id = self.id, session_id
        self._session_db = session_db or self._session_db
        if agent is not None:
            self._agent = weakref.ref(agent)
            internals.strip_streamed_tags(agent)
            internals.fit_closing_summary(agent, self.requests.fit_transcript)

    def rotate(self, old_id: str, session_id: str) -> None:
        self.id = old_id
        self.profile.conversations.rename(self.conversation, session_id)
        self.id = session_id

    def open_turn(self, history: HostMessages, sender: str) -> None:
        self.user = f"{self.platform}:{sender}" if sender else self.user
        self.profile.conversations.journal.retry()
        conversation = self._synced_conversation()
        conversation.open_turn(
            read_messages(history),
            self.scope(),
            owner=self.user,
            delegated_by=self._delegated[0] if self._delegated else None,
            parents=self._parents(),
        )
        for notice in self.profile.notices:
            conversation.notify(notice)
        if self.model.api_mode and self.model.api_mode not in FORMATS:
            conversation.notify(
                f"api_mode {self.model.api_mode} bypasses Hermes' request seam: its requests"
                " are not rewritten, and are not kept inside the window"
            )

    def close_turn(self, history: HostMessages) -> None:
        self.requests.forget_selection()
        self.conversation.close_turn(read_messages(history))
        self._synced_conversation()

    def record_interrupted_turn(self, history: HostMessages) -> None:
        # A script that runs one turn at a time would never see a summary finish.
        wait = 0 if sys.stdin and sys.stdin.isatty() else _BACKGROUND_WAIT_SECONDS
        self.conversation.record_interrupted_turn(read_messages(history), wait)

    def call_tool(self, name: str, arguments: Any, history: HostMessages | None) -> str:
        """Without a history, nothing is recorded first."""
        if not isinstance(arguments, Mapping):
            raise ToolError("the arguments must be a JSON object")
        conversation = self._synced_conversation()
        if history is not None:
            conversation.record(read_messages(history))
        return conversation.call_tool(name, arguments)

    def should_compress(self) -> bool:
        return compression.is_due(self.conversation)

    def compress(self, history: HostMessages, *, force: bool) -> int:
        return compression.compress(self.conversation, history, self.tell_user, force=force)

    def inherit_from(self, parent: AgentSession) -> None:
        """A delegated task keeps the user and the scope of the turn that started it."""
        self.user, conversation = parent.user, parent.conversation
        self._delegated = conversation.transcript.id, conversation.scope

    def scope(self) -> Scope:
        if self._delegated:
            return self._delegated[1]
        return self.profile.scope(internals.working_directory(), self.user)

    def tell_user(self, text: str) -> None:
        logger.warning("%s", text)
        if warn := getattr(self.agent, "_emit_warning", None):
            warn(text)

    def _synced_conversation(self) -> Conversation:
        conversation = self.conversation
        conversation.sync_deletions(self.profile.home)
        return conversation

    def _parents(self) -> Iterator[Transcript]:
        """After `/branch`, the host starts a new id with its parent's messages."""
        for parent in (internals.parent_session(self._session_db, self.id), self._earlier_id):
            if parent and (transcript := self.profile.conversations.transcript(parent)):
                yield transcript


def _weakly(tell: Callable[[str], None]) -> Callable[[str], None]:
    """A conversation outlives its agents, and must not keep one's session alive."""
    method = weakref.WeakMethod(tell)
    return lambda text: (method() or logger.warning)(text)
