"""Work out a viewer's scopes from the reader, the settings and the working folder."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from .checkout import BindingError, find_work_tree, is_project, project_root, read_binding
from .keys import PROFILE, TERMINAL, Origin, Reader, RemoteFolder, ScopeKey
from .projects import Projects
from .viewer import Reason, Scope, Viewer


def resolve_viewer(
    home: Path,
    cwd: Path | RemoteFolder,
    reader: str = TERMINAL,
    origin: Origin | None = None,
    *,
    owners: tuple[str, ...] = (),
    explicit: str | None = None,
) -> Viewer:
    """Choose the scope by an explicit name, else a binding, else the project, else the reader."""
    reader = Reader(reader)
    if explicit:
        found = Viewer(Scope(ScopeKey.named(explicit), home), reason="setting")
    elif isinstance(cwd, RemoteFolder):
        found = _in_remote_folder(Projects(home), cwd)
    elif reader == TERMINAL:
        found = _in_terminal(Projects(home), cwd.resolve())
    else:
        found = _in_gateway(Projects(home), cwd, reader, is_owner=reader.is_owner(owners))
    is_team = found.reason in ("setting", "binding")

    if reader.kind == "chat":
        others = [found.scope.key] if is_team else []
        found = Viewer(Scope(ScopeKey.own(reader), home), reason="chat")
    else:
        # An account keeps the personal scope that it had before it was named in `owners`.
        people = dict.fromkeys([reader, TERMINAL] if reader.is_owner(owners) else [reader])
        others = list(map(ScopeKey.personal, people))
        if is_team and reader != TERMINAL:
            others.append(ScopeKey.own(reader))
    return replace(
        found,
        reader=reader,
        origin=origin or reader.origin,
        owners=owners,
        other_scopes=tuple(Scope(key, home) for key in others),
    )


def viewer_of_scope(home: Path, key: str) -> Viewer:
    """Return a viewer of this one scope, for a command that works on it by name."""
    key = ScopeKey(key)
    reason = "setting" if key.kind is None or key.kind == "named" else key.kind
    return Viewer(_stored_scope(Projects(home), key), reason=reason)


def _in_gateway(projects: Projects, cwd: Path, reader: Reader, *, is_owner: bool) -> Viewer:
    """Ignore the folder unless it is bound: a gateway starts in some folder by chance."""
    if is_owner and (key := projects.chosen_by(reader)):
        chosen = Viewer(_stored_scope(projects, key))
        work_tree = find_work_tree(projects.home, chosen.scope.directory)
        return replace(_with_binding(work_tree, chosen), reason="chosen")
    own = Viewer(Scope(ScopeKey.own(reader), projects.home), reason="user")
    return _with_binding(find_work_tree(projects.home, cwd), own)


def _in_terminal(projects: Projects, cwd: Path) -> Viewer:
    work_tree = find_work_tree(projects.home, cwd)
    if not work_tree and not is_project(projects.home, cwd):
        return Viewer(Scope(PROFILE, projects.home), reason="profile")
    root = project_root(work_tree) if work_tree else cwd
    folder = projects.recognise(root)
    if folder.merged:  # Magic Context knows a project by its folder, so it must be given that one's
        found = Viewer(_stored_scope(projects, folder.scope), reason="merged")
    else:
        found = Viewer(Scope(ScopeKey(folder.scope), projects.home, work_tree or cwd))
    return _with_binding(work_tree, replace(found, root=root, problem=projects.problem))


def _in_remote_folder(projects: Projects, cwd: RemoteFolder) -> Viewer:
    folder = projects.recognise_remote(cwd)
    reason: Reason = "merged" if folder.merged else "remote"
    return Viewer(_stored_scope(projects, folder.scope), reason=reason, problem=projects.problem)


def _with_binding(work_tree: Path | None, unbound: Viewer) -> Viewer:
    try:
        name = read_binding(work_tree) if work_tree else None
    except BindingError as error:
        advice = "it is ignored until `magic-hermes scope bind` or `scope clear`"
        return replace(unbound, problem=f"{error}; {advice}")
    if not name:
        return unbound
    return Viewer(Scope(ScopeKey.named(name), unbound.scope.home), reason="binding")


def _stored_scope(projects: Projects, key: str) -> Scope:
    return Scope(ScopeKey(key), projects.home, projects.folder_of(key))
