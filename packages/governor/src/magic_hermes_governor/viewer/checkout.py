"""Tell which folders are projects, and read and write the binding that a checkout may hold."""

from __future__ import annotations

import json
import os
import re
import tempfile
from contextlib import suppress
from pathlib import Path

from ..files import replace_file

_BINDING_VERSION = 1
_USER_FOLDERS = (
    "Desktop", "Documents", "Downloads", "Movies", "Music", "Pictures", "Public", "Templates",
    "Videos", "Dropbox", "OneDrive", "OneDrive/Desktop", "OneDrive/Documents",
)  # fmt: skip
_SYSTEM_FOLDERS = ("/tmp", "/var/tmp", "/usr", "/opt", "/mnt", "/media")
_XDG_FOLDER = re.compile(r'^XDG_\w+_DIR="(?:\$HOME/?)?(.*)"', re.MULTILINE)


class BindingError(Exception):
    """A checkout's binding cannot be read."""


def is_project(home: Path, folder: Path) -> bool:
    """Tell whether a folder outside git is a project. A catch-all such as Downloads is not."""
    user = Path.home()
    common = [
        str(user.parent),
        tempfile.gettempdir(),
        *_SYSTEM_FOLDERS,
        *_USER_FOLDERS,
        *_xdg_folders(),
    ]
    return not _is_home(home, folder) and all((user / each).resolve() != folder for each in common)


def project_root(work_tree: Path) -> Path:
    """Return the main checkout, whose worktrees are one project with it."""
    git_dir = git_common_dir(work_tree)
    return git_dir.parent if git_dir.name == ".git" else git_dir


def find_work_tree(home: Path, cwd: Path) -> Path | None:
    """Find the checkout around `cwd`. One that holds the home folder's dotfiles does not count."""
    cwd = cwd.resolve()
    found = next((d for d in (cwd, *cwd.parents) if os.path.lexists(d / ".git")), None)
    return None if found is None or _is_home(home, found) else found


def git_common_dir(work_tree: Path) -> Path:
    """Return the git directory that a checkout shares with all its worktrees."""
    git_dir = work_tree / ".git"
    try:
        if git_dir.is_file():
            git_dir = work_tree / _path_in(git_dir).removeprefix("gitdir:").strip()
        return (git_dir / _path_in(git_dir / "commondir")).resolve()
    except (OSError, ValueError):
        return git_dir.resolve()


def binding_path(work_tree: Path) -> Path:
    """Return a path inside `.git`, so that a binding is never committed or brought by a clone."""
    return git_common_dir(work_tree) / "magic-hermes-scope.json"


def read_binding(work_tree: Path) -> str | None:
    path = binding_path(work_tree)
    try:
        stored = json.loads(path.read_bytes())
        version, name = stored["version"], stored["scope"].strip()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise BindingError(f"{path} cannot be read ({error.strerror})") from error
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise BindingError(f"{path} is not a scope binding") from error
    if version != _BINDING_VERSION:
        raise BindingError(f"{path} has format {version!r}; this release reads {_BINDING_VERSION}")
    if not name or not name.isprintable():
        raise BindingError(f"{path} names no scope")
    return str(name)


def write_binding(work_tree: Path, name: str) -> None:
    binding = json.dumps({"version": _BINDING_VERSION, "scope": name})
    replace_file(binding_path(work_tree), [f"{binding}\n".encode()])


def _is_home(home: Path, folder: Path) -> bool:
    return folder in (Path.home().resolve(), home.resolve(), Path(folder.anchor))


def _path_in(file: Path) -> str:
    return os.fsdecode(file.read_bytes()).strip()


def _xdg_folders() -> list[str]:
    """List the user's folders, such as Downloads, which a Linux desktop names in their language."""
    config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    with suppress(OSError):
        return _XDG_FOLDER.findall(_path_in(config / "user-dirs.dirs"))
    return []
