"""The part of the disk that a child can reach."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from magic_hermes_governor.errors import ToolError

WRITABLE = ("ARCHITECTURE.md", "STRUCTURE.md")
MAX_FILES = 50_000
_GIT_SECONDS = 20
_TEMPLATES = (".example", ".sample", ".template")
_NOT_SOURCE = ("node_modules", "__pycache__", ".venv", "venv")


class Project:
    """`private` folders stay out of reach even if the project contains them."""

    def __init__(self, root: Path, private: Sequence[Path] = ()) -> None:
        self.root = root.resolve()
        folders = (folder.resolve() for folder in private)
        self._private = [folder for folder in folders if not self.root.is_relative_to(folder)]

    def readable(self, name: str) -> Path:
        """The real path, with every link and `..` followed."""
        try:
            path = (self.root / name).resolve()
        except (OSError, ValueError, RuntimeError):
            raise ToolError(f"{name!r} is not a usable path") from None
        # At a loop of links `resolve` stops following, and may leave a link in its result.
        if not path.is_relative_to(self.root) or any(map(os.path.islink, (path, *path.parents))):
            raise ToolError(f"{name} is outside the project, {self.root}")
        is_private = any(path.is_relative_to(folder) for folder in self._private)
        if is_private or any(map(_holds_secrets, path.relative_to(self.root).parts)):
            raise ToolError(f"{name} may hold credentials, and is not available to this task")
        return path

    def writable(self, name: str) -> Path:
        path = self.readable(name)
        if path not in [self.root / allowed for allowed in WRITABLE]:
            allowed = " and ".join(WRITABLE)
            raise ToolError(f"only {allowed} in {self.root} can be written, and not through a link")
        return path

    def files(self, start: Path) -> list[str]:
        """Those at or under `start` that git does not ignore, named from the root."""
        found = [start] if start.is_file() else self._known_to_git(start) or self._walk(start)
        names = (path.relative_to(self.root).as_posix() for path in islice(found, MAX_FILES))
        return sorted(filter(self._is_readable_file, set(names)))

    def _is_readable_file(self, name: str) -> bool:
        with suppress(ToolError, OSError):
            return self.readable(name).is_file()
        return False

    def _known_to_git(self, folder: Path) -> list[Path]:
        # A repository's own config could name a program as its file monitor.
        git = ["git", "-c", "core.fsmonitor=false", "ls-files", "-zco", "--exclude-standard"]
        with suppress(OSError, subprocess.SubprocessError):
            listing = subprocess.check_output(
                git,
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                timeout=_GIT_SECONDS,
            )
            return [folder / os.fsdecode(name) for name in listing.split(b"\0") if name]
        return []

    def _walk(self, folder: Path) -> Iterator[Path]:
        for parent, folders, names in os.walk(folder):
            folders[:] = [f for f in folders if f not in _NOT_SOURCE and not _holds_secrets(f)]
            yield from (Path(parent, name) for name in names)


def _holds_secrets(name: str) -> bool:
    name = name.lower()
    is_dotenv = name in (".env", ".envrc") or name.startswith(".env.")
    return name == ".git" or (is_dotenv and not name.endswith(_TEMPLATES))
