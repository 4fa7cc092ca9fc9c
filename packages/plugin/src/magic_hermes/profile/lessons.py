"""A profile's lessons: where they are kept, and which kinds are ours to propose."""

from __future__ import annotations

from dataclasses import replace

from magic_hermes_governor.journal import Journal, conversation_info
from magic_hermes_governor.lessons import LessonKind, Lessons
from magic_hermes_governor.memory import Scope, resolve_scope

from .profile import Profile


def open_lessons(profile: Profile, scope: Scope, journal: Journal) -> Lessons:
    return Lessons(
        journal,
        scope,
        lambda each, edit: profile.memories(each, lambda: journal, edit),
        profile.home / "skills",
    )


def kinds_for(profile: Profile, scope: Scope) -> list[LessonKind]:
    """A skill reaches everyone on the profile, so it is drawn from the owner's work alone."""
    kinds: list[LessonKind] = [] if profile.runtime else ["memory", "conflict"]
    return [*kinds, "skill"] if scope.audience.is_owner else kinds


def division_of_work(profile: Profile) -> list[str]:
    if not profile.runtime:
        return []
    return [
        "On Magic Context, its historian saves memories and its Dreamer settles contradictions."
        " Only skills are proposed here, from the conversations of this machine's owner."
    ]


def scope_of_conversation(profile: Profile, journal: Journal, conversation: str) -> Scope:
    """That of its latest turn, with its readers, wherever this process runs."""
    info = conversation_info(journal, conversation)
    reader, key = (info.owner, info.scope) if info else ("", "")
    audience = profile.audience("direct" if reader else "terminal", reader)
    if key.startswith("named:"):
        return resolve_scope(profile.home, profile.home, audience, explicit=key[len("named:") :])
    usual, stored = profile.scope_for(audience, profile.home), profile.scope_named(key)
    return replace(
        stored, audience=audience, personal=usual.personal, former=usual.former, team=usual.team
    )
