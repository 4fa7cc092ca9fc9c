"""`scope` and /ctx-project: list, name, choose and merge a profile's scopes."""

from __future__ import annotations

import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from magic_hermes_bridge import BridgeError
from magic_hermes_governor.conversation import timestamp
from magic_hermes_governor.errors import NotFound, ToolError
from magic_hermes_governor.journal import Journal
from magic_hermes_governor.memory import ScopeUsage, scope_usage, stored_scopes
from magic_hermes_governor.viewer import (
    PROFILE,
    TERMINAL,
    BindingError,
    Projects,
    ScopeKey,
    Viewer,
    binding_path,
    find_work_tree,
    read_binding,
    write_binding,
)

from ..magic_context.memory_carry import carry_over
from ..profile.profile import Profile
from .caller import Caller
from .command import (
    REQUIRED_USER,
    USER,
    YES,
    Actions,
    CommandError,
    CommandSpec,
    Options,
    Result,
    Text,
    counted,
)


class ScopeRow(NamedTuple):
    scope: str
    folders: list[str]
    memories: int
    conversations: int
    messages: int
    updated: float


def _status(caller: Caller, options: Options) -> Result:
    viewer, bound = caller.viewer, None
    if work_tree := find_work_tree(caller.home, Path.cwd()):
        with suppress(BindingError):  # the caller has been warned
            bound = read_binding(work_tree)
    lines = [f"Scope: {viewer.describe_scope()}"]
    if bound and viewer.reason == "setting":
        lines.append(f"This checkout is bound to {bound}, which the setting overrides.")
    return Result({"scope": viewer.scope.key, "origin": viewer.reason, "binding": bound}, lines)


def _list(caller: Caller, options: Options) -> Result:
    here, profile = caller.viewer.scope.key, caller.profile
    keys = _known_scopes(profile, caller.journal) | {here}
    rows = _describe_scopes(profile, caller.journal, keys)
    lines = []
    for row in rows:
        used = time.strftime(", last used %Y-%m-%d", time.localtime(row.updated))
        mark = "*" if row.scope == here else " "
        lines.append(f"{mark} {row.scope}: {_holdings(row)}{used if row.updated else ''}")
        lines += [
            f"    in {each}" for each in row.folders if row.scope != ScopeKey.project(Path(each))
        ]
    listed = [
        {**row._asdict(), "updated": _timestamp(row.updated), "current": row.scope == here}
        for row in rows
    ]
    return Result(listed, lines)


def _merge(caller: Caller, options: Options) -> Result:
    profile, known = caller.profile, _known_scopes(caller.profile, caller.journal)
    source = _find_scope(profile, options.source, known, Path.cwd())
    target: str = caller.viewer.scope.key
    if options.target is not None:
        target = _find_scope(profile, options.target, known, Path.cwd())
    if source == target:
        raise CommandError(f"both are {source} already")
    [moved] = _describe_scopes(profile, caller.journal, [source])
    # A person's or a chat's history stays where it is, as it is private.
    with_history = len(_shareable([source, target])) == 2
    if not with_history:
        moved = moved._replace(folders=[], conversations=0, messages=0)
    preview = [f"From: {source}", f"Into: {target}"]
    preview += (f"The folder {folder} will belong to {target}." for folder in moved.folders)
    caller.confirm(preview, f"Move {_holdings(moved)}?")
    profile.keep(caller.viewer, caller.writable_journal)
    _merge_scopes(profile, caller.writable_journal, source, target, with_history=with_history)
    counts = {name: getattr(moved, name) for name in ("memories", "conversations", "messages")}
    said = f"Moved {_holdings(moved)} from {source} to {target}."
    return Result({"from": source, "into": target, **counts}, [said])


def _choose(caller: Caller, options: Options) -> Result:
    _choose_project(caller, options.name, Path.cwd())
    return _status(caller, options)


def _holdings(row: ScopeRow) -> str:
    memories = counted(row.memories, "memory", "memories")
    return f"{memories} and {counted(row.conversations, 'conversation')}"


def _timestamp(seconds: float) -> str | None:
    return timestamp(seconds) if seconds else None


def _bind(caller: Caller, options: Options) -> Result:
    name = options.name.strip()
    if not name or not name.isprintable():
        raise CommandError(f"{options.name!r} cannot name a scope; use printable text")
    write_binding(_checkout(caller), name)
    caller.forget_viewer()
    return _status(caller, options)


def _clear(caller: Caller, options: Options) -> Result:
    binding_path(_checkout(caller)).unlink(missing_ok=True)
    caller.forget_viewer()
    return _status(caller, options)


_BOUND_NAME = Text("name", "checkouts with the same name share memory", "NAME", str, required=True)
_SOURCE = Text("source", "a scope from `scope list`, or a folder", "FROM", str, required=True)
_TARGET = Text("target", "by default, this folder's", "INTO", str)
_CHOICE = Text("name", "a scope, a folder, or off", "SCOPE", str, required=True)
SCOPE = Actions(
    {
        "status": (CommandSpec(_status, [USER]), "show the scope of this folder, and why"),
        "list": (CommandSpec(_list), "show every scope, and what it holds"),
        "bind": (CommandSpec(_bind, [_BOUND_NAME]), "have this checkout use a named scope"),
        "clear": (CommandSpec(_clear), "have this checkout use its own scope again"),
        "merge": (
            CommandSpec(_merge, [_SOURCE, _TARGET, YES]),
            "move one scope's memories and history into another",
        ),
        "choose": (
            CommandSpec(_choose, [_CHOICE, REQUIRED_USER]),
            "have an owner's direct chats work in a project",
        ),
    }
)


def _project(caller: Caller, options: Options) -> Result:
    if caller.viewer.reader == TERMINAL:
        return _project_in_terminal(caller, options.name)
    if options.name:
        _choose_project(caller, options.name, Path.home())
        return Result(None, [f"Scope: {caller.viewer.describe_scope()}"])
    _require_choice(caller.profile, caller.viewer)
    advice = "Send /ctx-project with a name or a path to choose one, or with off to leave it."
    return Result(
        None, [f"Scope: {caller.viewer.describe_scope()}", *_project_lines(caller), advice]
    )


def _project_in_terminal(caller: Caller, typed: str) -> Result:
    """Show the projects. Here the folder decides, as it is also where the model's tools work."""
    lines = [f"Scope: {caller.viewer.describe_scope()}"]
    if not typed or typed.lower() == "off":
        advice = "To work in another project, start Hermes in its folder."
        return Result(None, [*lines, *_project_lines(caller), advice])
    known = _shareable(_known_scopes(caller.profile, caller.journal))
    key = _find_scope(caller.profile, typed, known, Path.cwd())
    if key != caller.viewer.scope.key:
        folder = next(iter(_folders_of(Projects(caller.home), key)), None)
        place = f"in {folder}" if folder else "in a folder that uses it"
        lines.append(
            f"In the terminal, the folder decides. To work in {key}, start Hermes {place}."
        )
    return Result(None, lines)


def _project_lines(caller: Caller) -> list[str]:
    known = _shareable(_known_scopes(caller.profile, caller.journal))
    projects = Projects(caller.home)
    return [f"- {next(iter(_folders_of(projects, key)), key)}" for key in known]


PROJECT = CommandSpec(
    _project, [Text("name", "a project's name or path, or off", "NAME", default="")]
)


def _checkout(caller: Caller) -> Path:
    if work_tree := find_work_tree(caller.home, Path.cwd()):
        return work_tree
    raise CommandError(
        f"{Path.cwd()} is not in a project's git checkout, where a binding is kept;"
        " MAGIC_HERMES_SCOPE names a scope anywhere"
    )


def _known_scopes(profile: Profile, journal: Journal) -> set[str]:
    return stored_scopes(journal) | Projects(profile.home).keys


def _shareable(keys: Collection[str]) -> list[str]:
    """Return the scopes that belong to no one person or chat."""
    return sorted(key for key in keys if not ScopeKey(key).is_private)


def _describe_scopes(profile: Profile, journal: Journal, keys: Collection[str]) -> list[ScopeRow]:
    """Describe what each scope holds, the most recently used first."""
    usage, projects = scope_usage(journal), Projects(profile.home)
    rows = []
    for key in sorted(keys):
        memories = profile.memories(profile.viewer_of(key), lambda: journal).active()
        conversations, messages, updated = usage.get(key, ScopeUsage())
        updated = max([updated, *(memory.updated for memory in memories)])
        folders = [str(folder) for folder in _folders_of(projects, key)]
        rows.append(ScopeRow(key, folders, len(memories), conversations, messages, updated))
    return sorted(rows, key=lambda row: -row.updated)


def _folders_of(projects: Projects, key: str) -> list[Path]:
    unrecorded = projects.folder_of(key)
    return projects.folders_of(key) or ([unrecorded] if unrecorded and unrecorded.is_dir() else [])


def _find_scope(profile: Profile, typed: str, known: Collection[str], cwd: Path) -> str:
    """Return the key that is meant by a key, a path, or the name of a folder or scope."""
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
    named = [key for key in _shareable(known) if name.casefold() in _short_names(projects, key)]
    if len(named) > 1:
        raise NotFound(f"{name!r} could be {' or '.join(named)}; give one of these")
    if named:
        return named[0]
    if folder and folder.is_dir():
        return profile.scope_of_folder(folder)
    raise NotFound(f"there is no scope or folder {name!r}")


def _require_choice(profile: Profile, viewer: Viewer) -> None:
    """Raise `ToolError` unless this reader may choose a project."""
    if viewer.is_shared:
        raise ToolError("a project's memory is private; choose one in a direct chat")
    if not viewer.is_owner:
        raise ToolError(
            f"only an owner can choose a project; add {viewer.reader} to magic_hermes.owners"
        )
    if name := profile.settings.scope:
        raise ToolError(f"magic_hermes.scope makes the scope named:{name} in every project")


def _choose_project(caller: Caller, typed: str, cwd: Path) -> None:
    """Choose for all of the account's direct chats and cron jobs. `off` returns to its own."""
    profile, journal, viewer = caller.profile, caller.journal, caller.viewer
    _require_choice(profile, viewer)
    projects, key = Projects(profile.home), None
    if typed.strip().lower() != "off":
        known = _shareable(_known_scopes(profile, journal))
        key = _find_scope(profile, typed, known, cwd)
        if folder := projects.folder_of(key):
            projects.keep(folder if folder.is_dir() else None, known)
    projects.choose(viewer.reader, key)
    caller.forget_viewer()


def _merge_scopes(
    profile: Profile, journal: Journal, source: str, target: str, *, with_history: bool
) -> None:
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
