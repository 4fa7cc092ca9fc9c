"""Who runs a command, and what they have at hand."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from magic_hermes_governor.conversation import Conversation
from magic_hermes_governor.errors import JournalError, NotFound
from magic_hermes_governor.fail_open import logged
from magic_hermes_governor.journal import (
    Edit,
    Journal,
    Messages,
    conversation_info,
    find_conversation,
    latest_conversations,
)
from magic_hermes_governor.memory import MemoryStore
from magic_hermes_governor.model import ChatModel, Completer
from magic_hermes_governor.recap import revise_saved
from magic_hermes_governor.viewer import ScopeKey, Viewer, resolve_viewer

from ..profile.home import journal_path
from ..profile.profile import Profile
from ..profile.settings import Settings
from .table import ENTRIES

NO_CONVERSATION = "magic-hermes has no conversation here yet. Send a message first."


class NotConfirmed(Exception):
    """A change that cannot be undone was not agreed to. The message is the command's answer."""


class Caller(ABC):
    """A person in the shell or in a chat, or another agent. Nothing opens before it is used."""

    chat: Conversation | None = None
    """The conversation in which the command was typed. None outside a chat."""
    author = "user"
    """Who a change to a memory is recorded under."""
    person = ""
    """The gateway user who typed the command, if any."""
    has_agreed = False
    """Whether `--yes` was given."""

    def __init__(self, home: Path) -> None:
        self.home, self.journal_path = home, journal_path(home)

    @cached_property
    @abstractmethod
    def profile(self) -> Profile: ...

    @cached_property
    @abstractmethod
    def viewer(self) -> Viewer:
        """Return who is reading, and the scopes that they may read and write."""

    @cached_property
    @abstractmethod
    def journal(self) -> Journal:
        """Return the journal for reading. Asking for it creates no file."""

    @cached_property
    @abstractmethod
    def writable_journal(self) -> Journal: ...

    @abstractmethod
    def warn(self, text: str) -> None:
        """Tell the caller something beside the result."""

    @abstractmethod
    def connect(self, command: str) -> tuple[Completer, ChatModel]:
        """Return Hermes' model. An error names `command` as the one to run inside Hermes."""

    @abstractmethod
    def require_person(self) -> None:
        """Raise `CommandError` if one of the model's tools started this command."""

    @abstractmethod
    def ask(self, preview: Sequence[str], question: str) -> bool:
        """Show the preview, and raise `NotConfirmed` unless the person agrees.

        Return False if there is no person to ask.
        """

    def confirm(self, preview: Sequence[str], question: str) -> list[str]:
        """Ask before a change that cannot be undone, and return the lines that are still unseen.

        A command that calls this lists the `YES` option.
        """
        was_asked = not self.has_agreed and self.ask(preview, question)
        return [] if was_asked else list(preview)

    def read_input(self) -> str:
        """Return the text that `-` stands for. Only the shell has a standard input."""
        return "-"

    @property
    def settings(self) -> Settings:
        return self.profile.settings

    @property
    def chat_id(self) -> str:
        return self.chat.id if self.chat else ""

    def forget_viewer(self) -> None:
        """Have the viewer found again, after a command has changed which scope applies."""
        vars(self).pop("viewer", None)

    def forget_journal(self) -> None:
        """Have the journal opened again, after another process has changed it."""
        for name in ("journal", "writable_journal"):
            vars(self).pop(name, None)

    def spell(self, command: str) -> str:
        """Return a shell command's name as this caller types it."""
        in_chat = next(entry.chat for entry in ENTRIES if entry.shell == command)
        return f"/{in_chat}" if self.chat and in_chat else f"magic-hermes {command}"

    def memories(self, journal: Journal) -> MemoryStore:
        return self.profile.memories(self.viewer, lambda: journal, Edit(self.author, self.chat_id))

    def finish(self) -> None:
        """Let a change that the command made to a memory reach the saved handoffs."""
        if journal := vars(self).get("writable_journal"):
            with logged("revising saved handoffs", JournalError, OSError):
                revise_saved(Messages(journal, self.viewer), lambda: self.memories(journal))

    def find_conversation(self, session: str | None = None) -> str:
        """Return the conversation whose session id starts so, or the latest, whoever has it."""
        if session is not None:
            if found := find_conversation(self.journal, session):
                return found
            raise NotFound(f"there is no session {session!r}; see `magic-hermes sessions`")
        latest = latest_conversations(self.journal, 1)
        if not latest:
            raise NotFound(f"there is no conversation in {self.journal_path} yet")
        return latest[0].id

    def viewer_of_conversation(self, conversation: str) -> Viewer:
        """Return the viewer of a conversation's latest turn, wherever this process runs."""
        profile, info = self.profile, conversation_info(self.journal, conversation)
        reader, key = (info.owner, ScopeKey(info.scope)) if info else ("", ScopeKey(""))
        if key.kind == "named":
            owners = profile.settings.owners
            return resolve_viewer(self.home, self.home, reader, owners=owners, explicit=key.name)
        usual, scope = profile.viewer(self.home, reader), profile.viewer_of(key).scope
        others = tuple(each for each in usual.other_scopes if each.key.kind != "user")
        return replace(usual, scope=scope, other_scopes=others, problem="", root=None)
