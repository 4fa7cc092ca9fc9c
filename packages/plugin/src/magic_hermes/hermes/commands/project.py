"""/ctx-project: an owner's direct chat works in a project, as the terminal does in its folder."""

from __future__ import annotations

from pathlib import Path

from magic_hermes_governor.errors import ToolError
from magic_hermes_governor.journal import TERMINAL
from magic_hermes_governor.memory import Projects

from ...profile.scopes import find_scope, folders_of, known_scopes, shareable
from . import Call

_LEAVE = ("off", "none", "clear")


def run(call: Call) -> str:
    profile, scope = call.session.profile, call.session.scope()
    reader = scope.audience.reader
    if reader == TERMINAL:
        return f"Scope: {scope}\nHere the project is the folder in which Hermes was started."
    if scope.audience.is_shared:
        raise ToolError("a project's memory is private; choose one in a direct chat")
    if not scope.audience.is_owner:
        raise ToolError(f"only an owner can choose a project; add {reader} to magic_hermes.owners")
    if profile.settings.scope:
        raise ToolError(f"the scope is {scope}, here and in every project")

    journal = profile.conversations.journal.current
    known, projects = shareable(known_scopes(profile, journal)), Projects(profile.home)
    if not call.arguments:
        listed = [f"- {next(iter(folders_of(projects, key)), key)}" for key in known]
        advice = "Send /ctx-project with a name or a path to choose one, or with off to leave it."
        return "\n".join([f"Scope: {scope}", *listed, advice])
    if call.arguments.lower() in _LEAVE:
        projects.choose(reader, None)
    else:
        key = find_scope(profile, call.arguments, known, Path.home())
        if folder := projects.folder_of(key):
            projects.keep(folder if folder.is_dir() else None, known)
        projects.choose(reader, key)
    return f"Scope: {call.session.scope()}"
