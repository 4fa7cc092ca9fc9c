"""A profile's lessons: where they are kept, and which kinds are ours to propose."""

from __future__ import annotations

from dataclasses import replace

from magic_hermes_governor.journal import Journal, conversation_info
from magic_hermes_governor.lessons import LessonKind, Lessons
from magic_hermes_governor.viewer import ScopeKey, Viewer, resolve_viewer

from .profile import Profile


def open_lessons(profile: Profile, viewer: Viewer, journal: Journal) -> Lessons:
    return Lessons(
        journal,
        viewer,
        lambda each, edit: profile.memories(each, lambda: journal, edit),
        profile.home / "skills",
    )


def kinds_for(profile: Profile, viewer: Viewer) -> list[LessonKind]:
    """A skill reaches everyone on the profile, so it is drawn from the owner's work alone."""
    kinds: list[LessonKind] = [] if profile.runtime else ["memory", "conflict"]
    return [*kinds, "skill"] if viewer.is_owner else kinds


def division_of_work(profile: Profile) -> list[str]:
    if not profile.runtime:
        return []
    return [
        "On Magic Context, its historian saves memories and its Dreamer settles contradictions."
        " Only skills are proposed here, from the conversations of this machine's owner."
    ]


def viewer_of_conversation(profile: Profile, journal: Journal, conversation: str) -> Viewer:
    """That of its latest turn, with its readers, wherever this process runs."""
    info = conversation_info(journal, conversation)
    reader, key = (info.owner, info.scope) if info else ("", "")
    if (stored := ScopeKey(key)).kind == "named":
        owners = profile.settings.owners
        return resolve_viewer(
            profile.home, profile.home, reader, owners=owners, explicit=stored.name
        )
    usual = profile.viewer(profile.home, reader)
    others = tuple(each for each in usual.other_scopes if each.key.kind != "user")
    return replace(
        usual, scope=profile.viewer_of(key).scope, other_scopes=others, problem="", root=None
    )
