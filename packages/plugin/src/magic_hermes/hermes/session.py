"""One agent's place in a conversation. Agents come and go; the conversation is shared."""

from __future__ import annotations

import sys
import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from magic_hermes_governor.conversation.backend import ToolError
from magic_hermes_governor.conversation.conversation import Conversation, PreparedRequest
from magic_hermes_governor.errors import JournalCorrupt
from magic_hermes_governor.journal.facts import Facts
from magic_hermes_governor.memory.scope import Scope
from magic_hermes_governor.message import Message, from_chat
from magic_hermes_governor.model import Model
from magic_hermes_governor.providers import FORMATS
from magic_hermes_governor.transfer.deletions import sync_deletions

from . import internals, profiles, sessions
from .fail_open import logger

_SETTLE_SECONDS = 10

T = TypeVar("T")
HostMessages = Sequence[Mapping[str, Any]]


class AgentSession:
    def __init__(self) -> None:
        self.profile = profiles.current()
        self.session = ""
        self.platform = ""
        self.gateway_key = ""
        self.user = ""
        self.model = Model()
        self.selected: PreparedRequest | None = None
        """What `select_context` made of the request that is under way."""
        self.refusal = ""
        """Why the request that is under way must not be sent."""
        self._delegated: tuple[str, Scope] | None = None
        self._earlier_session = ""
        self._session_db: Any = None
        self._agent: Callable[[], Any] = lambda: None

    @property
    def agent(self) -> Any:
        return self._agent()

    @property
    def is_background(self) -> bool:
        """A delegated child, a cron job or a review: nobody types commands there."""
        return self.platform in ("subagent", "cron") or self._session_db is None

    def bind(self, session: str, session_db: Any, agent: Any) -> None:
        if session != self.session:
            self._earlier_session, self.session = self.session, session
        self._session_db = session_db or self._session_db
        if agent is not None:
            self._agent = weakref.ref(agent)
            internals.strip_streamed_tags(agent)
            internals.fit_closing_summary(agent, self._fitted_transcript)
        sessions.remember(self)

    def rotate(self, old_session: str, session: str) -> None:
        self.session = old_session
        self.using(lambda conversation: self.profile.rename(conversation, session))
        self.session = session

    def using(self, work: Callable[[Conversation], T]) -> T:
        """Run this with the conversation locked; once more if the journal proves damaged."""
        journal = self.profile.journal
        try:
            return self._with_conversation(work)
        except JournalCorrupt:
            self.profile.replace_damaged_journal(journal)
            return self._with_conversation(work)

    def open_turn(self, history: HostMessages, sender: str) -> None:
        sessions.remember(self)
        self.user = f"{self.platform}:{sender}" if sender else self.user
        self.profile.retry_journal()
        messages = read_messages(history)

        def open_turn(conversation: Conversation) -> None:
            sync_deletions(self.profile.home, conversation.transcript, self.session)
            # Hermes may have had us open the conversation before it said who is speaking.
            conversation.transcript.owner = conversation.transcript.owner or self.user
            if self._delegated:
                conversation.transcript.set_state("delegated by", self._delegated[0])
            if not conversation.transcript.entries and len(messages) > 1:
                self._inherit(conversation, messages)
            conversation.open_turn(messages, self.scope())
            for notice in self.profile.notices:
                conversation.notify(notice)
            if self.model.api_mode and self.model.api_mode not in FORMATS:
                conversation.notify(
                    f"api_mode {self.model.api_mode} bypasses Hermes' request seam: its requests"
                    " are not rewritten, and are not kept inside the window"
                )

        self.using(open_turn)

    def close_turn(self, history: HostMessages) -> None:
        self.selected = None
        messages = read_messages(history)
        self.using(lambda conversation: conversation.close_turn(messages))
        self.using(lambda its: sync_deletions(self.profile.home, its.transcript, self.session))

    def record_interrupted_turn(self, history: HostMessages) -> None:
        def record(conversation: Conversation) -> None:
            if conversation.latest is not None:  # else the list may be stale, or another session's
                conversation.transcript.record(read_messages(history))
                if not (sys.stdin and sys.stdin.isatty()):
                    # A script that runs one turn at a time would never see a summary finish.
                    conversation.backend.wait_for_background(_SETTLE_SECONDS)
                conversation.save(urgent=True)

        self.using(record)

    def call_tool(self, name: str, arguments: Any, history: HostMessages) -> str:
        if not isinstance(arguments, Mapping):
            raise ToolError("the arguments must be a JSON object")

        def call(conversation: Conversation) -> str:
            sync_deletions(self.profile.home, conversation.transcript, self.session)
            if not internals.is_background_review():
                conversation.transcript.record(read_messages(history))
            return conversation.call_tool(name, arguments)

        return self.using(call)

    def inherit_from(self, parent: AgentSession) -> None:
        """A delegated task keeps the user and the scope of the turn that started it."""
        self.user = parent.user
        self._delegated = parent.using(lambda its: (its.transcript.id, its.context.scope))

    def scope(self) -> Scope:
        if self._delegated:
            return self._delegated[1]
        return self.profile.scope(internals.working_directory(), self.user)

    def tell_user(self, text: str) -> None:
        logger.warning("%s", text)
        if warn := getattr(self.agent, "_emit_warning", None):
            warn(text)

    def _fitted_transcript(self, messages: list[Any]) -> list[Any]:
        from .requests import fitted_transcript

        return messages if internals.is_background_review() else fitted_transcript(self, messages)

    def _with_conversation(self, work: Callable[[Conversation], T]) -> T:
        conversation = self.profile.conversation(self.session, self.scope, self.user)
        with conversation.lock:
            conversation.context.settings = self.profile.settings
            conversation.transcript.redact = self.profile.settings.redact
            if not internals.is_background_review():
                conversation.context.model = self.model
                conversation.tell_user = _weakly(self.tell_user)
            return work(conversation)

    def _inherit(self, conversation: Conversation, messages: Sequence[Message]) -> None:
        """After `/branch`, the host starts a new id with its parent's messages."""
        parents = (internals.parent_session(self._session_db, self.session), self._earlier_session)
        transcript = conversation.transcript
        for parent in filter(None, map(self.profile.transcript, filter(None, parents))):
            if transcript.inherit(parent, messages):
                for note in reversed(Facts(parent.journal, "note", parent.id).active()):
                    Facts(transcript.journal, "note", transcript.id).write(note.content)
                return


def read_messages(history: HostMessages) -> list[Message]:
    return [from_chat(raw) for raw in history if isinstance(raw, Mapping)]


def _weakly(tell: Callable[[str], None]) -> Callable[[str], None]:
    """A conversation outlives its agents, and must not keep one's seat alive."""
    method = weakref.WeakMethod(tell)
    return lambda text: (method() or logger.warning)(text)
