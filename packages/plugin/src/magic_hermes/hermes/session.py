"""Hold one agent's place in a conversation. Agents come and go, and share the conversation."""

from __future__ import annotations

import math
import sys
import weakref
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from magic_hermes_governor.attribution import hermes
from magic_hermes_governor.conversation import Conversation
from magic_hermes_governor.errors import ToolError
from magic_hermes_governor.fail_open import failing_open, logger
from magic_hermes_governor.hermes_db import API_SERVER, Place
from magic_hermes_governor.model import ChatModel
from magic_hermes_governor.providers import FORMATS
from magic_hermes_governor.text import storable
from magic_hermes_governor.transcript import Parent
from magic_hermes_governor.viewer import TERMINAL, Speaker, Viewer

from ..profile.settings import OWNERS_NEEDED
from . import completions, compression, endings, internals, profiles, replies, surfaces, tool_lines
from .interruption import interruptible
from .readers import reader_at, viewer_of_job
from .requests import HostMessages, RequestPath, read_messages

_BACKGROUND_WAIT_SECONDS = 10


class AgentSession:
    def __init__(self) -> None:
        self.profile = profiles.current()
        self.id = ""
        self.platform = ""
        self.gateway_key = ""
        self.model = ChatModel()
        self.prompt = ""
        """The message that opened this turn, as it was typed."""
        self.withholds_user_profile = False
        """Whether this turn's reader must not be sent Hermes' USER.md."""
        self.requests = RequestPath(weakref.proxy(self))
        self._delegated: tuple[str, Viewer] | None = None
        self._live: AgentSession | None = None
        self._earlier_id = ""
        self._chat = ""
        self._session_db: Any = None
        self._place: Place | None = None
        self._speaker_name = ""
        self._folder = ""
        self._agent: Callable[[], Any] = lambda: None

    @property
    def agent(self) -> Any:
        return self._agent()

    @property
    def is_background(self) -> bool:
        """Tell whether this is a delegated child, a cron job or a review, where nobody types."""
        return self.platform in ("subagent", "cron") or self._session_db is None

    @property
    def is_api_call(self) -> bool:
        return self.platform == API_SERVER

    @property
    def place(self) -> Place | None:
        return self._place or surfaces.place_of_agent(None, self.platform, self.gateway_key)

    @property
    def speaker(self) -> Speaker | None:
        """Return the person who writes the prompts, or None where no person does."""
        if self._delegated or self.platform in ("subagent", "cron"):
            return None
        if (place := self.place) is None:
            return Speaker()
        return Speaker(place.person, self._speaker_name) if place.person else None

    @property
    def conversation(self) -> Conversation:
        conversation = self.profile.conversations.get(self._chat or self.id, self.viewer)
        if not internals.is_background_review():
            conversation.attach(self.model, _weakly((self._live or self).tell_user))
        return conversation

    def bind(self, session_id: str, session_db: Any, agent: Any) -> None:
        if session_id != self.id:
            self._earlier_id, self.id, self._chat = self.id, session_id, ""
        self._session_db = session_db or self._session_db
        if agent is not None:
            self._agent = weakref.ref(agent)
            internals.adopt_hermes_constants()
            self._place = surfaces.place_of_agent(agent, self.platform, self.gateway_key)
            self._speaker_name = storable(internals.gateway_identity(agent).user_name)
            self.platform = getattr(agent, "platform", None) or self.platform
            internals.wrap_stream_filter(agent, replies.StreamFilter)
            internals.wrap_tool_lines(tool_lines.describe)
            internals.fit_closing_summary(agent, self.requests.fit_transcript)

    def stand_in(
        self, session_id: str, live: AgentSession | None, *, source: Any = None, folder: str = ""
    ) -> None:
        """Serve one slash command, as the person who typed it. `live` is an agent's, if any."""
        self.id, self._folder, self._live = session_id, folder, live
        if source is not None:
            self._place = surfaces.place_of_source(source)
            self.platform, self._speaker_name = self._place.platform, source.user_name or ""
        if live:
            self.model = live.model
            return
        last = self.conversation.snapshot().last_event("request")
        self.model = ChatModel(window=last.body["window"]) if last else ChatModel()
        with failing_open("finding the configured model"):
            self.model = completions.configured_model(self.model.window)

    def rotate(self, old_id: str, session_id: str) -> None:
        self.id = old_id
        self.profile.conversations.rename(self.conversation, session_id)
        self.id, self._chat = session_id, ""

    def open_turn(self, history: HostMessages, sender: str) -> None:
        if sender and sender != (place := self.place or Place(self.platform, chat=self.id)).user:
            self._place, self._speaker_name = place._replace(user=sender), ""
        self.withholds_user_profile = self.place is not None  # in case a step below fails
        self.profile.conversations.journal.retry()
        notices = self.profile.review_backend()
        messages, viewer = read_messages(history), self.viewer()
        self.profile.keep(viewer, self.profile.conversations.journal.current)
        self.profile.take_over_memories(viewer)
        self._chat = self.profile.conversations.chat(self.id, messages, viewer.reader)
        conversation = self._synced_conversation()
        if conversation.is_off_record:  # it reads only the journal's copy of the shared store
            with failing_open("bringing memories up to date"):
                self.profile.memories(viewer, lambda: conversation.journal).sync()
        conversation.switch_backend(self.profile.conversations.backends)
        conversation.open_turn(
            messages,
            viewer,
            speaker=self.speaker,
            delegated_by=self._delegated[0] if self._delegated else None,
            parents=self._parents(),
        )
        self._guard_user_profile(conversation)
        internals.show_recall(self.agent, "magic_context")
        for notice in [*self.profile.notices, *notices]:
            conversation.notify(notice)
        if (
            self.speaker
            and len(conversation.snapshot().entries) < 2
            and (self.profile.settings.learn or self.profile.memory_host.needs_approval())
        ):
            endings.announce_lessons(self.profile, conversation)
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
        """Run one of our tools, after recording `history` if it is given."""
        if not isinstance(arguments, Mapping):
            raise ToolError("the arguments must be a JSON object")
        conversation = self._synced_conversation()
        if history is not None:
            conversation.record(read_messages(history))
        return conversation.call_tool(name, arguments)

    def should_compress(self) -> bool:
        return compression.is_due(self.conversation)

    def compress(self, history: list[dict[str, Any]], *, force: bool) -> list[dict[str, Any]]:
        with interruptible(self.id):
            return compression.shortened(self.conversation, history, self._parents(), force=force)

    def inherit_from(self, parent: AgentSession) -> None:
        """Give a delegated task the readers and the scope of the turn that started it."""
        conversation = parent.conversation
        self._delegated = (
            conversation.id,
            replace(conversation.viewer, origin="delegated"),
        )

    def viewer(self) -> Viewer:
        if self._delegated:
            return self._delegated[1]
        if self.platform == "cron":
            return viewer_of_job(self.profile, self.id)
        reader = reader_at(self.profile, self.id, self.place)
        if reader != TERMINAL:
            return self.profile.viewer(surfaces.gateway_folder(), reader)
        folder = Path(self._folder) if self._folder else surfaces.terminal_folder(self.agent)
        return self.profile.terminal_viewer(folder, internals.task_folder(self.id))

    def tell_user(self, text: str) -> None:
        logger.warning("%s", text)
        internals.show_warning(self.agent, text)

    def _guard_user_profile(self, conversation: Conversation) -> None:
        """Keep USER.md for owners once two people use the gateway, and say so if there is none."""
        profile, viewer = self.profile, conversation.viewer
        speaker = self.speaker.id if self.speaker else ""
        self.withholds_user_profile = not viewer.is_owner and profile.serves_several_people(speaker)
        if self.withholds_user_profile:  # also from the closing summary, which passes no seam
            internals.edit_system_prompt(self.agent, hermes.without_user_profile)
        if profile.needs_owners():
            is_operator = viewer.reader == TERMINAL or surfaces.is_home_chat(self.place)
            (conversation.notify if is_operator else _log_once)(OWNERS_NEEDED)

    def _synced_conversation(self) -> Conversation:
        conversation = self.conversation
        conversation.sync_deletions(self.profile.home)
        return conversation

    def _parents(self) -> Iterator[Parent]:
        """Yield the conversations that this one may have branched from, nearest first."""
        for name, branched_at in _ancestors(self._session_db, self.id, self._earlier_id):
            # A branch that was branched again before anyone spoke in it has no transcript.
            if transcript := self.profile.conversations.snapshot(name):
                yield Parent(transcript, branched_at)


@cache
def _log_once(text: str) -> None:
    logger.warning("magic-hermes: %s", text)


def _weakly(tell: Callable[[str], None]) -> Callable[[str], None]:
    """Refer to a method weakly, since a conversation must not keep an agent's session alive."""
    method = weakref.WeakMethod(tell)
    return lambda text: (method() or logger.warning)(text)


def _ancestors(session_db: Any, session: str, earlier: str) -> Iterator[tuple[str, float]]:
    seen = {session, ""}
    while True:
        session, branched_at = internals.parent_session(session_db, session)
        if session in seen:
            break
        seen.add(session)
        yield session, branched_at or math.inf
    if earlier not in seen:
        yield earlier, math.inf
