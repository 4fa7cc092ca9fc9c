"""A profile's scopes, for the shell and the chat: listing, naming and merging them."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from magic_hermes_bridge import BridgeError
from magic_hermes_governor.errors import NotFound, ToolError
from magic_hermes_governor.journal import Journal
from magic_hermes_governor.memory import ScopeUsage, scope_usage, stored_scopes
from magic_hermes_governor.viewer import PROFILE, TERMINAL, Projects, ScopeKey, Viewer

from ..magic_context.memory_carry import carry_over
from .profile import Profile


class ScopeRow(NamedTuple):
    scope: str
    folders: list[str]
    memories: int
    conversations: int
    messages: int
    updated: float


def known_scopes(profile: Profile, journal: Journal) -> set[str]:
    return stored_scopes(journal) | Projects(profile.home).keys


def shareable(keys: Collection[str]) -> list[str]:
    """Projects, named scopes and the profile's: those that are no one person's or chat's."""
    return sorted(key for key in keys if not ScopeKey(key).is_private)


def describe_scopes(profile: Profile, journal: Journal, keys: Collection[str]) -> list[ScopeRow]:
    """The most recently used first."""
    usage, projects = scope_usage(journal), Projects(profile.home)
    rows = []
    for key in sorted(keys):
        memories = profile.memories(profile.viewer_of(key), lambda: journal).active()
        conversations, messages, updated = usage.get(key, ScopeUsage())
        updated = max([updated, *(memory.updated for memory in memories)])
        folders = [str(folder) for folder in folders_of(projects, key)]
        rows.append(ScopeRow(key, folders, len(memories), conversations, messages, updated))
    return sorted(rows, key=lambda row: -row.updated)


def folders_of(projects: Projects, key: str) -> list[Path]:
    unrecorded = projects.folder_of(key)
    return projects.folders_of(key) or ([unrecorded] if unrecorded and unrecorded.is_dir() else [])


def find_scope(profile: Profile, typed: str, known: Collection[str], cwd: Path) -> str:
    """The key for a key, a folder's path, or the name of a folder or of a named scope."""
    name, projects = typed.strip().strip("\"'"), Projects(profile.home)
    if not name or not name.isprintable():
        raise NotFound(f"{typed!r} cannot name a scope")
    if name in known or name == PROFILE or (ScopeKey(name).kind == "named" and ScopeKey(name).name):
        return name
    folder = _folder(name, cwd)
    if folder and ScopeKey.project(folder) in known and not projects.recognise(folder).merged:
        return projects.recognise(folder).scope if folder.is_dir() else ScopeKey.project(folder)
    if folder and folder.is_dir() and ("/" in name or name in (".", "..", "~")):
        return profile.scope_of_folder(folder)
    named = [key for key in shareable(known) if name.casefold() in _short_names(projects, key)]
    if len(named) > 1:
        raise NotFound(f"{name!r} could be {' or '.join(named)}; give one of these")
    if named:
        return named[0]
    if folder and folder.is_dir():
        return profile.scope_of_folder(folder)
    raise NotFound(f"there is no scope or folder {name!r}")


def require_choice(profile: Profile, viewer: Viewer) -> None:
    """Raises `ToolError` unless this reader may choose a project."""
    if viewer.reader == TERMINAL:
        raise ToolError("in the terminal, the project is the folder in which Hermes was started")
    if viewer.is_shared:
        raise ToolError("a project's memory is private; choose one in a direct chat")
    if not viewer.is_owner:
        raise ToolError(
            f"only an owner can choose a project; add {viewer.reader} to magic_hermes.owners"
        )
    if name := profile.settings.scope:
        raise ToolError(f"magic_hermes.scope makes the scope named:{name} in every project")


def choose_project(
    profile: Profile, journal: Journal, viewer: Viewer, typed: str, cwd: Path
) -> None:
    """For all of that account's direct chats and cron jobs. `off` returns to its own scope."""
    require_choice(profile, viewer)
    projects, key = Projects(profile.home), None
    if typed.strip().lower() != "off":
        known = shareable(known_scopes(profile, journal))
        key = find_scope(profile, typed, known, cwd)
        if folder := projects.folder_of(key):
            projects.keep(folder if folder.is_dir() else None, known)
    projects.choose(viewer.reader, key)


def merge_scopes(profile: Profile, journal: Journal, source: str, target: str) -> ScopeRow:
    """Returns what moved. A person's or a chat's history stays, as only its readers may see it."""
    if source == target:
        raise ToolError(f"both are {source} already")
    [moved] = describe_scopes(profile, journal, [source])
    with_history = len(shareable([source, target])) == 2
    profile.move(journal, source, target, with_history=with_history)
    if with_history:
        Projects(profile.home).merge(source, target)
    if profile.runtime:
        try:
            carry_over(profile.runtime, journal, profile.viewer_of(target).scope)
        except (ToolError, BridgeError) as error:
            raise ToolError(
                f"they are merged, but Magic Context gets the memories only at the next turn in"
                f" {target}: {error}"
            ) from error
    return moved if with_history else moved._replace(conversations=0, messages=0)


def _folder(name: str, cwd: Path) -> Path | None:
    key = ScopeKey(name)
    try:
        folder = (cwd / Path(key.name if key.kind == "project" else name).expanduser()).resolve()
        folder.is_dir()
    except (OSError, RuntimeError):  # a name too long for a path, or ~ with an unknown user
        return None
    return folder


def _short_names(projects: Projects, key: str) -> set[str]:
    parsed = ScopeKey(key)
    own = Path(parsed.name).name if parsed.kind == "project" else parsed.name
    return {name.casefold() for name in (own, *(f.name for f in projects.folders_of(key)))}
