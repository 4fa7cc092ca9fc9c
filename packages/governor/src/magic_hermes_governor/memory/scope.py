"""Whose memory a conversation reads and writes."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from ..journal.audience import TERMINAL, Audience
from ..journal.database import Journal
from ..journal.visibility import Visibility
from .checkout import BindingError, find_work_tree, is_project, project_root, read_binding
from .projects import PROJECT, Projects

Reason = Literal[
    "setting", "binding", "project", "merged", "chosen", "user", "profile", "chat", "personal"
]

_REASONS: dict[Reason, str] = {
    "setting": "set by magic_hermes.scope or MAGIC_HERMES_SCOPE",
    "binding": "this checkout is bound to it",
    "project": "the project that Hermes runs in",
    "merged": "this folder's project was merged into it",
    "chosen": "chosen with /ctx-project or `scope choose`",
    "user": "this gateway user, outside a project",
    "profile": "this Hermes profile, outside a project",
    "chat": "this shared chat",
    "personal": "this person, in every project",
}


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
    """Why a binding, or the record of projects, was passed over."""
    audience: Audience = field(default_factory=Audience)
    personal: Scope | None = None
    """What follows the reader across projects. A shared chat has none."""
    team: Scope | None = None
    """The named scope that a shared chat reads, and does not write."""
    private: Scope | None = None
    """The reader's own scope, where this one is shared with other people."""
    former: Scope | None = None
    """The personal scope that an owner's account had before it was named in `owners`."""
    root: Path | None = None
    """The folder by which the project was found."""

    def __str__(self) -> str:
        return f"{self.key} ({_REASONS[self.origin]})"

    @property
    def chain(self) -> tuple[Scope, ...]:
        """Those whose memories are read, from the general to the particular."""
        return (*filter(None, (self.former, self.personal, self.team, self.private)), self)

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
    reader, projects = audience.reader, Projects(home)
    if explicit:
        found = _scope(home, f"named:{explicit}", "setting")
    elif reader == TERMINAL:
        found = _folder_scope(projects, cwd.resolve())
    else:
        found = _gateway_scope(projects, cwd, audience)
    named = found if found.origin in ("setting", "binding") else None
    if audience.is_shared:
        return replace(_scope(home, reader, "chat"), audience=audience, team=named)

    personal = _scope(home, "personal:owner" if audience.is_owner else f"personal:{reader}")
    found = replace(found, audience=audience, personal=personal)
    if reader == TERMINAL:
        return found
    former = _scope(home, f"personal:{reader}") if audience.is_owner else None
    return replace(found, former=former, private=_scope(home, f"user:{reader}") if named else None)


def scope_named(home: Path, key: str) -> Scope:
    """The scope with this key, whoever reads it."""
    return _stored_scope(Projects(home), key)


def is_common_folder(home: Path, key: str) -> bool:
    """Whether this is a project's key for a folder that is no project."""
    folder = Path(key.removeprefix(PROJECT))
    is_plain = key.startswith(PROJECT) and not is_project(home, folder)
    return is_plain and not find_work_tree(home, folder)


def _gateway_scope(projects: Projects, cwd: Path, audience: Audience) -> Scope:
    """A gateway starts in some folder by chance. Only a binding there was somebody's choice."""
    if audience.is_owner and (key := projects.chosen_by(audience.reader)):
        chosen = _stored_scope(projects, key)
        if work_tree := find_work_tree(projects.home, chosen.directory):
            chosen = _bound_scope(projects.home, work_tree, chosen)
        return replace(chosen, origin="chosen")
    own = _scope(projects.home, f"user:{audience.reader}")
    work_tree = find_work_tree(projects.home, cwd)
    return _bound_scope(projects.home, work_tree, own) if work_tree else own


def _folder_scope(projects: Projects, cwd: Path) -> Scope:
    work_tree = find_work_tree(projects.home, cwd)
    if not work_tree and not is_project(projects.home, cwd):
        return _scope(projects.home, "profile")
    root = project_root(work_tree) if work_tree else cwd
    folder = projects.recognise(root)
    if folder.merged:  # Magic Context knows a project by its folder, so it must be given that one's
        scope = replace(_stored_scope(projects, folder.scope), origin="merged")
    else:
        scope = _scope(projects.home, folder.scope, "project", work_tree or cwd)
    scope = replace(scope, root=root, problem=projects.problem)
    return _bound_scope(projects.home, work_tree, scope) if work_tree else scope


def _bound_scope(home: Path, work_tree: Path, unbound: Scope) -> Scope:
    try:
        name = read_binding(work_tree)
    except BindingError as error:
        advice = "it is ignored until `magic-hermes scope bind` or `scope clear`"
        return replace(unbound, problem=f"{error}; {advice}")
    return _scope(home, f"named:{name}", "binding") if name else unbound


def _stored_scope(projects: Projects, key: str) -> Scope:
    return _scope(projects.home, key, project=projects.folder_of(key))


def _scope(
    home: Path, key: str, origin: Reason | None = None, project: Path | None = None
) -> Scope:
    name = hashlib.sha256(key.encode("utf-8", "surrogatepass")).hexdigest()[:16]
    placeholder_directory = home / "magic-hermes" / "scopes" / name
    origin = origin or next((r for r in _REASONS if r == key.partition(":")[0]), "setting")
    return Scope(key, project or placeholder_directory, placeholder_directory, origin)
