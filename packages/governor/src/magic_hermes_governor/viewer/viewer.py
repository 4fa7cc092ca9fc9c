"""Describe one viewer: who is reading, and which scopes are open to them."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from .keys import PROFILE, TERMINAL, Origin, Reader, ScopeKey

Reason = Literal[
    "setting",
    "binding",
    "project",
    "remote",
    "merged",
    "chosen",
    "user",
    "profile",
    "chat",
    "personal",
]

_REASONS: dict[Reason, str] = {
    "setting": "set by magic_hermes.scope or MAGIC_HERMES_SCOPE",
    "binding": "this checkout is bound to it",
    "project": "the project that Hermes runs in",
    "remote": "the folder that Hermes' terminal backend works in",
    "merged": "this folder's project was merged into it",
    "chosen": "chosen with /ctx-project or `scope choose`",
    "user": "this gateway user, outside a project",
    "profile": "this Hermes profile, outside a project",
    "chat": "this shared chat",
    "personal": "this person, in every project",
}


@dataclass(frozen=True)
class Scope:
    """A place where messages and memories are kept."""

    key: ScopeKey
    home: Path
    """The Hermes home that it belongs to."""
    project: Path | None = None

    @property
    def directory(self) -> Path:
        return self.project or self.placeholder_directory

    @property
    def placeholder_directory(self) -> Path:
        """Return a folder of ours by which Magic Context can identify a scope with no project."""
        name = hashlib.sha256(self.key.encode("utf-8", "surrogatepass")).hexdigest()[:16]
        return self.home / "magic-hermes" / "scopes" / name


@dataclass(frozen=True)
class Viewer:
    """What a conversation or a command may see. It never depends on who spoke last."""

    scope: Scope
    """Where new messages and memories go."""
    reader: Reader = TERMINAL
    origin: Origin = "terminal"
    owners: tuple[str, ...] = ()
    """The gateway users who are the same person as the terminal."""
    other_scopes: tuple[Scope, ...] = ()
    """The scopes whose memories are read as well, from the general to the particular."""
    conversation: str = ""
    """The viewer's own conversation, which is always visible and never masked."""
    extent: Literal["conversation", "scope", "recall", "everywhere"] = "scope"
    """How much of the reader's history is visible. "recall" adds what is outside any project."""
    exact: bool = False
    """True in the user's own shell, where no model reads along and nothing is masked."""
    reason: Reason = "project"
    """Why `scope` was chosen."""
    problem: str = ""
    """Why a binding, or the record of projects, was passed over."""
    root: Path | None = None
    """The folder by which the project was found."""

    @property
    def is_attended(self) -> bool:
        """Tell whether a person takes part. Nobody comes back to a job or a delegated task."""
        return self.origin not in ("cron", "delegated")

    @property
    def is_shared(self) -> bool:
        """Tell whether a group reads along, which includes a job that delivers to one."""
        return self.reader.kind == "chat"

    @property
    def is_owner(self) -> bool:
        """Tell whether the machine's owner is the only reader."""
        return self.reader.is_owner(self.owners)

    @property
    def readers(self) -> tuple[str, ...]:
        """Return every name that this reader goes by, starting with the present one."""
        aliases = (TERMINAL, *self.owners) if self.is_owner else ()
        return tuple(dict.fromkeys((self.reader, *aliases)))

    @property
    def readable(self) -> tuple[Scope, ...]:
        """Return the scopes whose memories are read, from the general to the particular."""
        return (*self.other_scopes, self.scope)

    @property
    def readable_keys(self) -> tuple[ScopeKey, ...]:
        return tuple(scope.key for scope in self.readable)

    @property
    def history_keys(self) -> tuple[ScopeKey, ...]:
        """Return the scopes in which the reader's other conversations are visible."""
        if not (self.extent == "recall" and self.is_owner):
            return (self.scope.key,)
        accounts = (ScopeKey.own(Reader(owner)) for owner in self.owners)
        return tuple(dict.fromkeys((self.scope.key, PROFILE, *accounts)))

    @property
    def writable(self) -> tuple[Scope, ...]:
        """Return the scopes whose memories may be changed. A shared chat only reads its team's."""
        return (self.scope,) if self.is_shared else self.readable

    def may_write(self, key: str) -> bool:
        return any(scope.key == key for scope in self.writable)

    @property
    def personal(self) -> Scope | None:
        """Return the scope that follows the reader across projects. A shared chat has none."""
        return self._other("personal")

    @property
    def learning(self) -> Scope:
        """Return the scope for memories that nobody asked to save, which others must not get."""
        return self._other("user") or self.scope

    def describe_scope(self) -> str:
        return f"{self.scope.key} ({_REASONS[self.reason]})"

    def everywhere(self) -> Viewer:
        """Widen the view to the same reader's conversations in every scope."""
        return replace(self, extent="everywhere")

    def in_conversation(self, conversation: str) -> Viewer:
        return replace(self, conversation=conversation)

    def _other(self, kind: str) -> Scope | None:
        return next((scope for scope in self.other_scopes[::-1] if scope.key.kind == kind), None)
