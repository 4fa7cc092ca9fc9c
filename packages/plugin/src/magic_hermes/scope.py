"""Whose memory a conversation reads and writes."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Scope:
    key: str
    directory: Path
    """The project, or `stand_in` where there is none."""
    stand_in: Path
    """A folder of ours that gives the scope an identity in Magic Context."""


def resolve_scope(home: Path, cwd: Path, *, explicit: str | None = None, user: str = "") -> Scope:
    """An explicit name, else the project, else the profile and, on a gateway, the user."""
    if explicit:
        return _scope(home, f"named:{explicit}")
    cwd = cwd.resolve()
    everywhere = {Path.home().resolve(), home.resolve(), Path(cwd.anchor)}
    work_tree = next((d for d in (cwd, *cwd.parents) if (d / ".git").exists()), None)
    if work_tree and work_tree not in everywhere:
        return _scope(home, f"project:{git_common_dir(work_tree)}", work_tree)
    # A gateway starts in some folder by chance; only someone at a shell chose theirs.
    if not user and cwd not in everywhere:
        return _scope(home, f"project:{cwd}", cwd)
    return _scope(home, f"user:{user}" if user else "profile")


def git_common_dir(work_tree: Path) -> Path:
    """The git directory that a checkout shares with all its worktrees."""
    git_dir = work_tree / ".git"
    try:
        if git_dir.is_file():
            git_dir = work_tree / git_dir.read_text("utf-8").removeprefix("gitdir:").strip()
        return (git_dir / (git_dir / "commondir").read_text("utf-8").strip()).resolve()
    except (OSError, ValueError):
        return git_dir.resolve()


def _scope(home: Path, key: str, project: Path | None = None) -> Scope:
    name = hashlib.sha256(key.encode("utf-8", "surrogatepass")).hexdigest()[:16]
    stand_in = home / "magic-hermes" / "scopes" / name
    return Scope(key, project or stand_in, stand_in)
