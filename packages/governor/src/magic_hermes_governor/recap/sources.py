"""Gather what a recap or a brief is made from, including the state of the checkout."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from pathlib import Path

from ..journal.facts import Fact, Facts
from ..journal.messages import Messages
from ..memory.store import MemoryStore
from ..viewer import TERMINAL, Viewer


@dataclass(frozen=True)
class Sources:
    messages: Messages
    memories: Sequence[MemoryStore]
    other_notes: Callable[[str], list[Fact]] = lambda _: []
    """Returns the open notes of a conversation that a backend keeps outside the journal."""
    zone: tzinfo | None = None
    folder: Path | None = None
    """The project's, if there is one and the caller may know what is in it."""

    def open_notes(self, conversation: str) -> list[Fact]:
        """List a conversation's open notes, oldest first."""
        ours = sorted(Facts(self.messages.journal, "note", conversation).active())
        return list({n.content: n for n in [*ours, *self.other_notes(conversation)]}.values())

    def active_memories(self) -> list[Fact]:
        """List the active memories of every store, oldest first."""
        found = {(m.holder, m.id): m for store in self.memories for m in store.active()}
        return sorted(found.values(), key=lambda memory: memory.updated)


_GIT_SECONDS = 5
_FILES_LISTED = 20
# A look must not take the index's lock, or run a program that the repository names.
_STATUS = "git --no-optional-locks -c core.fsmonitor=false -c core.quotePath=false status"


def folder_of(viewer: Viewer) -> Path | None:
    """Return the project's folder, or None for a reader who is not the machine's owner."""
    if not viewer.is_owner:
        return None
    if viewer.scope.project:
        return viewer.scope.project
    is_named = viewer.reason in ("binding", "setting")
    return Path.cwd() if is_named and viewer.reader == TERMINAL else None


def checkout_lines(folder: Path) -> list[str]:
    if (status := _status(folder)) is None:
        return [f"Folder: {folder}"]
    branch, *changes = status
    lines = [f"Folder: {folder}", f"Branch: {branch.removeprefix('## ')}"]
    lines += [f"Uncommitted: {change.strip()}" for change in changes[:_FILES_LISTED]]
    if more := changes[_FILES_LISTED:]:
        lines.append(f"Uncommitted: {len(more):,} more")
    return lines if changes else [*lines, "Everything is committed."]


def _status(folder: Path) -> list[str] | None:
    """Return the lines of `git status`, or None outside a checkout and without git."""
    elsewhere = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
    try:
        done = subprocess.run(
            [*_STATUS.split(), "--porcelain", "--branch"],
            cwd=folder,
            env={name: value for name, value in os.environ.items() if name not in elsewhere},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_GIT_SECONDS,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return None
    return done.stdout.decode("utf-8", "replace").splitlines() or None
