"""Upstream gives the home folder no identity, and so no memory and no historian."""

from __future__ import annotations

import os
from pathlib import Path

from ._files import make_private_directory
from ._paths import data_root


def project_directory(
    directory: str | os.PathLike[str], home_scope: str | os.PathLike[str] | None = None
) -> Path:
    """Return `directory`, or a stand-in at `home_scope` if upstream would take it for home.

    Memory gathered at home is shared by exactly those who use the same `home_scope`.
    """
    directory = Path(directory).resolve()
    if not _counts_as_home(directory):
        return directory
    scope = make_private_directory(Path(home_scope or data_root() / "home").resolve())
    _make_empty_repository(scope / ".git")
    return scope


def _counts_as_home(directory: Path) -> bool:
    """Tell whether a folder is home, or belongs to a repository there, as for dotfiles."""
    home = Path.home().resolve()
    roots = (each for each in (directory, *directory.parents) if os.path.lexists(each / ".git"))
    return home in (directory, next(roots, None))


def _make_empty_repository(git: Path) -> None:
    """Make a repository that hides any above it. With no commit, its path identifies it."""
    make_private_directory(git / "objects")
    make_private_directory(git / "refs")
    (git / "HEAD").write_text("ref: refs/heads/main\n", encoding="utf-8")
