"""Keep the conversations that one process has open on one journal."""

from __future__ import annotations

import threading
from collections import OrderedDict, deque
from collections.abc import Callable, Sequence

from ..hermes_db import chats
from ..journal.database import Journal
from ..journal.tables import conversation_of
from ..message import Message
from ..repair.live import LiveJournal
from ..transcript.transcript import Transcript
from ..viewer import Viewer
from .backend import BackendFactory
from .context import Options
from .conversation import Conversation

MAX_OPEN_CONVERSATIONS = 64


class ConversationPool:
    def __init__(self, journal: LiveJournal, backends: BackendFactory, options: Options) -> None:
        self.journal, self.backends, self._options = journal, backends, options
        self._lock = threading.RLock()
        self._open: OrderedDict[str, Conversation] = OrderedDict()
        self._starting: deque[str] = deque(maxlen=256)
        """Derived ids under which a chat has begun that the journal may not hold yet."""

    def get(self, session: str, viewer: Callable[[], Viewer]) -> Conversation:
        """Return a session's conversation. `viewer` is called only if it has to be opened."""
        with self._lock:
            if session not in self._open:
                self._open[session] = Conversation(
                    self.journal, session, self.backends, self._options, viewer()
                )
                for surplus in list(self._open)[:-MAX_OPEN_CONVERSATIONS]:
                    if self._open[surplus].try_close():
                        del self._open[surplus]
            self._open.move_to_end(session)
            return self._open[session]

    def opened(self, session: str) -> Conversation | None:
        """Return a session's conversation, if this process has it open."""
        return self._open.get(session)

    def chat(self, session: str, messages: Sequence[Message], reader: str) -> str:
        """Return the name to `get` for a new turn: the session's, unless chats share that."""
        if not chats.is_derived(session):
            return session
        journal = self.journal.current
        with self._lock:
            if continued := chats.continued_chat(journal, session, reader, messages):
                return continued
            is_taken = session in self._starting or conversation_of(journal, session)
            self._starting.append(session)
            return chats.another_chat(session) if is_taken else session

    def snapshot(self, session: str) -> Transcript | None:
        """Return a copy of that session's transcript, or None if there is no such session."""
        if conversation := self._open.get(session):
            return conversation.snapshot()

        def load(journal: Journal) -> Transcript | None:
            return Transcript(journal, session) if conversation_of(journal, session) else None

        return self.journal.recovering(load)

    def rename(self, conversation: Conversation, session: str) -> None:
        """Keep a conversation under the new session id that the host has given it."""
        conversation.continue_as(session)
        with self._lock:
            others = {name: each for name, each in self._open.items() if each is not conversation}
            self._open = OrderedDict({**others, session: conversation})
