"""Whose memory a conversation reads and writes."""

from __future__ import annotations

import hashlib
import json
import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from ..journal.audience import TERMINAL, Audience
from ..journal.database import Journal
from ..journal.visibility import Visibility
from ..text import storable

Reason = Literal["setting", "binding", "project", "user", "profile", "chat", "personal"]

_BINDING_VERSION = 1
_REASONS: dict[Reason, str] = {
    "setting": "set by magic_hermes.scope or MAGIC_HERMES_SCOPE",
    "binding": "this checkout is bound to it",
    "project": "the project that Hermes runs in",
    "user": "this gateway user, outside a project",
    "profile": "this Hermes profile, outside a project",
    "chat": "this shared chat",
    "personal": "this person, in every project",
}


class BindingError(Exception):
    """A checkout's binding cannot be read."""


@dataclass(frozen=True)
class Scope:
    """Where a conversation keeps its messages and memories, and which others it reads."""

    key: str
    directory: Path
    """The project, or `placeholder_directory` where there is none."""
    placeholder_directory: Path
    """A folder of ours that gives the scope an identity in Magic Context."""
    origin: Reason = "project"
    problem: str = ""
    """Why a binding was passed over."""
    audience: Audience = field(default_factory=Audience)
    personal: Scope | None = None
    """What follows the reader across projects. A shared chat has none."""
    team: Scope | None = None
    """The named scope that a shared chat reads, and does not write."""
    private: Scope | None = None
    """The reader's own scope, where this one is shared with other people."""

    def __str__(self) -> str:
        return f"{self.key} ({_REASONS[self.origin]})"

    @property
    def chain(self) -> tuple[Scope, ...]:
        """Those whose memories are read, from the general to the particular."""
        return (*filter(None, (self.personal, self.team, self.private)), self)

    @property
    def learning(self) -> Scope:
        """Where memories go that nobody asked to save: other people must not get those."""
        return self.private or self

    def visibility(self, journal: Journal, conversation: str = "") -> Visibility:
        return Visibility(
            journal,
            self.key,
            conversation,
            self.audience.reader,
            aliases=self.audience.aliases,
            other_scopes=tuple(scope.key for scope in self.chain[:-1]),
        )


def resolve_scope(
    home: Path,
    cwd: Path,
    audience: Audience | None = None,
    *,
    explicit: str | None = None,
    user: str = TERMINAL,
) -> Scope:
    """An explicit name, else a binding, else the project, else the reader's own.

    Without an audience, that of a private conversation with `user`.
    """
    audience = audience or Audience("direct" if user else "terminal", user)
    found = _scope(home, f"named:{explicit}", "setting") if explicit else _folder_scope(home, cwd)
    named = found if found.origin in ("setting", "binding") else None
    reader = audience.reader
    if audience.is_shared:
        return replace(_scope(home, reader, "chat"), audience=audience, team=named)
    person = "owner" if audience.is_owner else reader
    personal = _scope(home, f"personal:{person}", "personal")
    if reader == TERMINAL:
        return replace(found, audience=audience, personal=personal)
    # A gateway starts in some folder by chance; only someone at a shell chose theirs.
    own = _scope(home, f"user:{reader}", "user")
    if named:
        return replace(named, audience=audience, personal=personal, private=own)
    return replace(own, audience=audience, personal=personal, problem=found.problem)


def _folder_scope(home: Path, cwd: Path) -> Scope:
    cwd = cwd.resolve()
    if work_tree := find_work_tree(home, cwd):
        return _checkout_scope(home, work_tree)
    if _is_no_project(home, cwd):
        return _scope(home, "profile", "profile")
    return _scope(home, _project_key(cwd), "project", cwd)


def find_work_tree(home: Path, cwd: Path) -> Path | None:
    """The checkout around `cwd`. One that holds the home folder's dotfiles is not a project."""
    cwd = cwd.resolve()
    found = next((d for d in (cwd, *cwd.parents) if os.path.lexists(d / ".git")), None)
    return None if found is None or _is_no_project(home, found) else found


def git_common_dir(work_tree: Path) -> Path:
    """The git directory that a checkout shares with all its worktrees."""
    git_dir = work_tree / ".git"
    try:
        if git_dir.is_file():
            git_dir = work_tree / _path_in(git_dir).removeprefix("gitdir:").strip()
        return (git_dir / _path_in(git_dir / "commondir")).resolve()
    except (OSError, ValueError):
        return git_dir.resolve()


def binding_path(work_tree: Path) -> Path:
    """Inside `.git`, so that it is never committed, and no cloned repository can bring one."""
    return git_common_dir(work_tree) / "magic-hermes-scope.json"


def read_binding(work_tree: Path) -> str | None:
    path = binding_path(work_tree)
    try:
        stored = json.loads(path.read_bytes())
        version, name = stored["version"], stored["scope"].strip()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise BindingError(f"{path} cannot be read ({error.strerror})") from error
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise BindingError(f"{path} is not a scope binding") from error
    if version != _BINDING_VERSION:
        raise BindingError(f"{path} has format {version!r}; this release reads {_BINDING_VERSION}")
    if not name or not name.isprintable():
        raise BindingError(f"{path} names no scope")
    return str(name)


def write_binding(work_tree: Path, name: str) -> None:
    path = binding_path(work_tree)
    draft = path.with_name(f"{path.name}.{os.getpid()}")
    draft.touch(mode=0o600)
    draft.write_text(json.dumps({"version": _BINDING_VERSION, "scope": name}) + "\n", "utf-8")
    draft.replace(path)


def _checkout_scope(home: Path, work_tree: Path) -> Scope:
    # Named as its folder would be, so that `git init` does not leave a project's memory behind.
    git_dir = git_common_dir(work_tree)
    root = git_dir.parent if git_dir.name == ".git" else git_dir
    project = _scope(home, _project_key(root), "project", work_tree)
    try:
        name = read_binding(work_tree)
    except BindingError as error:
        advice = "the project's scope is used until `magic-hermes scope bind` or `scope clear`"
        return replace(project, problem=f"{error}; {advice}")
    return _scope(home, f"named:{name}", "binding") if name else project


def _is_no_project(home: Path, folder: Path) -> bool:
    return folder in (Path.home().resolve(), home.resolve(), Path(folder.anchor))


def _path_in(file: Path) -> str:
    return os.fsdecode(file.read_bytes()).strip()


def _project_key(folder: Path) -> str:
    return f"project:{storable(str(folder), 'backslashreplace')}"


def _scope(home: Path, key: str, origin: Reason, project: Path | None = None) -> Scope:
    name = hashlib.sha256(key.encode("utf-8", "surrogatepass")).hexdigest()[:16]
    placeholder_directory = home / "magic-hermes" / "scopes" / name
    return Scope(key, project or placeholder_directory, placeholder_directory, origin)
