"""/ctx-project: an owner's direct chat works in a project, as the terminal does in its folder."""

from __future__ import annotations

from pathlib import Path

from magic_hermes_governor.viewer import Projects

from ...profile.scopes import choose_project, folders_of, known_scopes, require_choice, shareable
from . import Call


def run(call: Call) -> str:
    profile, viewer = call.session.profile, call.session.viewer()
    journal = profile.conversations.journal.current
    if call.arguments:
        choose_project(profile, journal, viewer, call.arguments, Path.home())
        return f"Scope: {call.session.viewer().describe_scope()}"
    require_choice(profile, viewer)
    known, projects = shareable(known_scopes(profile, journal)), Projects(profile.home)
    listed = [f"- {next(iter(folders_of(projects, key)), key)}" for key in known]
    advice = "Send /ctx-project with a name or a path to choose one, or with off to leave it."
    return "\n".join([f"Scope: {viewer.describe_scope()}", *listed, advice])
