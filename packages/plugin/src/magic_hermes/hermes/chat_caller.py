"""Run a slash command: build its caller from a session, and word the answer."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property

from magic_hermes_governor.conversation import Conversation
from magic_hermes_governor.journal import Journal
from magic_hermes_governor.model import ChatModel, Completer
from magic_hermes_governor.viewer import Viewer

from ..commands.caller import NO_CONVERSATION, Caller, NotConfirmed
from ..commands.chat_line import HelpWanted, parse_line
from ..commands.command import CommandError
from ..commands.table import IN_CHAT
from ..profile.profile import Profile
from . import approval, callers
from .child_agents import HermesRunner
from .interruption import interrupt, interruptible
from .session import AgentSession

_NO_JOURNAL = "the journal cannot be opened; `magic-hermes doctor` says why"
_RECORDING = ("remember", "ctx-learn", "ctx-handoff")


class ChatCaller(Caller):
    """The person who typed a slash command, in the conversation where they typed it."""

    chat: Conversation

    def __init__(self, session: AgentSession) -> None:
        super().__init__(session.profile.home)
        self._session, self.chat = session, session.conversation
        self.warnings: list[str] = []
        if session.speaker and session.speaker.id:
            self.person, self.author = session.speaker.id, f"user {session.speaker.id}"

    @cached_property
    def profile(self) -> Profile:
        return self._session.profile

    @cached_property
    def viewer(self) -> Viewer:
        return self._session.viewer().in_conversation(self.chat_id)

    @cached_property
    def journal(self) -> Journal:
        self.chat.sync_deletions(self.home)
        self.chat.save()
        journal = self.chat.journal
        if journal.path is None:
            self.warn(_NO_JOURNAL)
        return journal

    @cached_property
    def writable_journal(self) -> Journal:
        if self.journal.path is None:
            raise CommandError(_NO_JOURNAL)
        return self.journal

    def warn(self, text: str) -> None:
        self.warnings.append(f"Warning: {text}.")

    def ask(self, preview: Sequence[str], question: str) -> bool:
        """Answer with the question, as a slash command cannot wait for the next message."""
        advice = "Nothing is changed yet. To go ahead, send the same command again with --yes."
        raise NotConfirmed("\n".join([*preview, f"{question} This cannot be undone.", advice]))

    def connect(self, command: str) -> tuple[Completer, ChatModel]:
        return HermesRunner(self.settings), self._session.model

    def require_person(self) -> None:
        # A gateway takes commands from people, whoever restarted it.
        if not callers.in_gateway() and approval.is_started_by_a_tool():
            raise CommandError(approval.REFUSAL)


def answer_command(
    session: AgentSession | None, name: str, line: str, send: Callable[[str], bool]
) -> str:
    """Run `/name line`. `send` hands Hermes a message as the user's, and says if it took it."""
    if session is None:
        return NO_CONVERSATION
    if name not in IN_CHAT or not IN_CHAT[name].target:
        return _ask_backend(session, name, line, send)
    if name in _RECORDING and session.conversation.is_off_record:
        raise CommandError("nothing is saved from a conversation that is off the record")
    command = IN_CHAT[name].load()
    caller = ChatCaller(session)
    try:
        result = command.execute(caller, parse_line(name, command, line))
    except (HelpWanted, NotConfirmed) as answer:
        return str(answer)
    failure = [f"/{name} failed: {result.error}"] if result.error else []
    return "\n".join([*result.lines, *caller.warnings, *failure])


def _ask_backend(session: AgentSession, name: str, line: str, send: Callable[[str], bool]) -> str:
    """Pass the line on unread, as each copy of Magic Context has its own commands."""
    # The command that is waiting holds the conversation, so this one cannot ask the backend.
    if (name, line.lower()) == ("ctx-wrapup", "stop") and interrupt(session.id):
        return "Stopping."
    status = session.conversation.status() if name == "ctx-status" else ""
    with interruptible(session.id):
        output = session.conversation.run_command(name, line)
    unsent = [prompt for prompt in output.prompts if not send(prompt)]
    return "\n\n".join(filter(None, [status, output.text, *unsent]))
