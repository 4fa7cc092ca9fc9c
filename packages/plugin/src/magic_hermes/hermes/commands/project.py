"""/ctx-project: an owner's direct chat works in a project, as the terminal does in its folder."""

from __future__ import annotations

from pathlib import Path

from magic_hermes_governor.memory import Projects

from ...profile.scopes import choose_project, folders_of, known_scopes, require_choice, shareable
from . import Call


def run(call: Call) -> str:
    profile, scope = call.session.profile, call.session.scope()
    journal = profile.conversations.journal.current
    if call.arguments:
        choose_project(profile, journal, scope.audience, call.arguments, Path.home())
        return f"Scope: {call.session.scope()}"
    require_choice(profile, scope.audience)
    known, projects = shareable(known_scopes(profile, journal)), Projects(profile.home)
    listed = [f"- {next(iter(folders_of(projects, key)), key)}" for key in known]
    advice = "Send /ctx-project with a name or a path to choose one, or with off to leave it."
    return "\n".join([f"Scope: {scope}", *listed, advice])
