"""Import the session that another agent last had in this checkout."""

from __future__ import annotations

from functools import cache, partial
from pathlib import Path

from magic_hermes_governor.errors import ToolError
from magic_hermes_governor.journal import Journal
from magic_hermes_governor.recap import folder_of
from magic_hermes_governor.transfer import AGENTS, Importer, find_sessions, import_sessions, place
from magic_hermes_governor.viewer import Viewer

from .profile import Profile


def import_latest(
    profile: Profile, viewer: Viewer, journal: Journal, agent: str, only: str | None
) -> str:
    """With its subagents. Returns its id. `only` names another session than the latest."""
    if agent not in AGENTS:
        raise ToolError(f"--from takes one of {', '.join(AGENTS)}")
    if not viewer.is_owner:
        raise ToolError("only this machine's owner can read its other agents' sessions")
    folder = folder_of(viewer)
    here = profile.scope_of_folder(folder) if folder else viewer.scope.key
    key_of = cache(lambda name: profile.scope_of_folder(Path(name)))
    sessions, unreadable = find_sessions(agent, only)
    attended = [each for each in sessions if not each.delegated_by and each.folder]
    newest_first = sorted(attended, key=lambda each: -each.updated)
    latest = next(
        (s for s in newest_first if s.folder.isprintable() and key_of(s.folder) == here), None
    )
    if latest is None:
        raise ToolError(
            "; ".join([f"{agent} has no session in {folder or 'this scope'}", *unreadable[:1]])
        )
    family = [latest, *(each for each in sessions if each.delegated_by == latest.id)]
    importer = Importer(journal, profile.settings.redact, lambda *_: None)
    placed = partial(place, profile.home, profile.settings.scope, fallback=Path.home())
    profile.keep(viewer, journal)
    import_sessions(importer, family, placed)
    return latest.id
