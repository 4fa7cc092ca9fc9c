"""Build and parse the stored names of readers and scopes. No other module knows their spelling."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path
from typing import Literal, NamedTuple, get_args

from ..text import storable

Origin = Literal["terminal", "direct", "shared", "cron", "delegated", "imported"]
ScopeKind = Literal["project", "named", "profile", "user", "personal", "chat"]

_SCOPE_KINDS: dict[str, ScopeKind] = {kind: kind for kind in get_args(ScopeKind)}

CHAT_GLOB = "chat:*"
"""The SQL pattern for a shared chat's reader, and for its scope, which has the same name."""


class Reader(str):
    """Who can read a conversation: the terminal, a gateway user (`PLATFORM:ID`) or a shared chat.

    The journal stores it as the conversation's owner.
    """

    __slots__ = ()

    @classmethod
    def chat(cls, platform: str, chat_id: str) -> Reader:
        """Name a group or a channel. Its threads have the same members, so they share the name."""
        return cls(storable(f"chat:{platform}:{chat_id}"))

    @property
    def kind(self) -> Literal["terminal", "person", "chat"]:
        if not self:
            return "terminal"
        return "chat" if self.startswith("chat:") else "person"

    @property
    def origin(self) -> Origin:
        """Return the origin of a conversation in which this reader writes the prompts."""
        if self.kind == "terminal":
            return "terminal"
        return "shared" if self.kind == "chat" else "direct"

    def is_owner(self, owners: Collection[str]) -> bool:
        """Tell whether this is the terminal, or one of the accounts of the machine's owner."""
        return self.kind == "terminal" or (self.kind == "person" and self in owners)


TERMINAL = Reader("")
"""The reader that stands for whoever has this machine's shell."""


class Speaker(NamedTuple):
    """The person who wrote a turn's message."""

    id: str = TERMINAL
    """`PLATFORM:ID` for a gateway user."""
    name: str = ""


class RemoteFolder(NamedTuple):
    """A folder on another machine or in a sandbox, where Hermes' terminal backend works."""

    backend: str
    host: str
    path: str

    def __str__(self) -> str:
        return f"{self.backend}://{self.host}/{self.path.lstrip('/')}"


class ScopeKey(str):
    """The name under which a scope's messages and memories are stored, such as `named:team`."""

    __slots__ = ()

    @classmethod
    def project(cls, folder: Path | RemoteFolder) -> ScopeKey:
        return cls("project:" + storable(str(folder), "backslashreplace"))

    @classmethod
    def named(cls, name: str) -> ScopeKey:
        return cls(f"named:{name}")

    @classmethod
    def own(cls, reader: Reader) -> ScopeKey:
        """Name the scope that a gateway user or a shared chat has outside any project."""
        return cls(reader if reader.kind == "chat" else f"user:{reader}")

    @classmethod
    def personal(cls, reader: Reader) -> ScopeKey:
        """Name the scope that follows a person into every project."""
        return cls(f"personal:{reader or 'owner'}")

    @property
    def kind(self) -> ScopeKind | None:
        """Return None for text that is no key, such as a folder's name that a user typed."""
        prefix, colon, _ = self.partition(":")
        return _SCOPE_KINDS.get(prefix) if bool(colon) != (prefix == "profile") else None

    @property
    def name(self) -> str:
        """Return what follows the kind: a project's path, a chosen name, or a reader."""
        return self.partition(":")[2] if self.kind else str(self)

    @property
    def is_remote(self) -> bool:
        """Tell whether this is a project that has no folder on this machine."""
        return self.kind == "project" and "://" in self.name

    @property
    def is_private(self) -> bool:
        """Tell whether the scope belongs to one person or one chat."""
        return self.kind in ("user", "personal", "chat")


PROFILE = ScopeKey("profile")
"""The terminal's scope outside any project."""
