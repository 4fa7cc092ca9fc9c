"""Where one caller's recap and briefs come from, on either backend."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from magic_hermes_governor.journal import Fact, Facts, Journal, Visibility
from magic_hermes_governor.recap import Sources, folder_of
from magic_hermes_governor.transfer import scopes_with_memories
from magic_hermes_governor.viewer import ScopeKey, Viewer
from magic_hermes_store import StoreError

from ..magic_context.memories import as_fact, store_of
from ..magic_context.session import stored_session_id
from .profile import Profile


def recap_sources(
    profile: Profile,
    viewer: Viewer,
    journal: Journal,
    *,
    everywhere: bool = False,
    conversation: str = "",
) -> Sources:
    """`conversation` is the caller's own."""
    visibility, viewers = Visibility(journal, viewer.in_conversation(conversation)), [viewer]
    if everywhere:
        visibility = visibility.everywhere()
    if everywhere and viewer.is_owner:
        others = {key for key in scopes_with_memories(journal) if not ScopeKey(key).is_private}
        viewers += map(profile.viewer_of, sorted(others - {viewer.scope.key}))

    def open_notes(name: str) -> list[Fact]:
        notes = sorted(Facts(journal, "note", name).active())
        if profile.runtime and (session := stored_session_id(journal, name)):
            with suppress(StoreError):  # the rest is still worth having
                notes += (as_fact("note", n) for n in store_of(profile.runtime).open_notes(session))
        return list({note.content: note for note in notes}.values())

    memories = [profile.memories(each, lambda: journal) for each in viewers]
    return Sources(visibility, memories, open_notes, profile.search.zone, folder_of(viewer))


def handoff_folder(profile: Profile) -> Path:
    return profile.journal_path.parent / "handoffs"
