"""Remember a profile's projects, so that one is recognised after a move or in a new clone.

A project's key is the path at which it was first seen, and stays the same wherever it goes.
"""

from __future__ import annotations

import hashlib
import json
import os
import re
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from itertools import chain, count
from pathlib import Path, PurePath

from ..files import replace_file
from .keys import RemoteFolder, ScopeKey

_COMMAND_SECONDS = 10
_URL_PARTS = re.compile(r"^\w+://|^[^/]*@|\.git/?$|/$")


@dataclass(frozen=True)
class Folder:
    scope: str
    inode: int = 0
    born: str = ""
    """When it was made. File systems give a deleted folder's inode to the next one."""
    commit: str = ""
    """The repository's first, by which Magic Context knows it too."""
    remote: str = ""
    """A hash of where it was cloned from: a shallow clone lacks the first commit."""
    merged: bool = False

    def is_same_folder(self, other: Folder) -> bool:
        return bool(self.born) and (self.inode, self.born) == (other.inode, other.born)

    def is_clone_of(self, other: Folder) -> bool:
        same_start = self.commit and self.commit == other.commit
        return bool(same_start or (self.remote and self.remote == other.remote))


class Projects:
    """One reading of `projects.json`. Only `keep`, `merge` and `choose` write."""

    def __init__(self, home: Path) -> None:
        self.home, self._path = home, home / "magic-hermes" / "projects.json"
        self._folders: dict[str, Folder] = {}
        self._chosen: dict[str, str] = {}
        self.problem = ""
        try:
            stored = json.loads(self._path.read_bytes())
            self._folders = {path: Folder(**each) for path, each in stored["folders"].items()}
            self._chosen = dict(stored["chosen"])
        except (FileNotFoundError, NotADirectoryError):
            pass
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            self.problem = (
                f"{self._path} cannot be read, so projects are known by their paths alone;"
                " `magic-hermes scope list` and `scope merge` bring back one that was moved"
            )

    def recognise(self, root: Path) -> Folder:
        known = self._folders.get(str(root))
        if known and known.inode == _inode(root):
            return known
        return (
            self._match(root, _examine(root)) if self._folders else Folder(ScopeKey.project(root))
        )

    def recognise_remote(self, folder: RemoteFolder) -> Folder:
        key = ScopeKey.project(folder)
        return self._folders.get(key.name) or Folder(key)

    def folders_of(self, key: str) -> list[Path]:
        """List the project's folders that still exist, its own before those merged into it."""
        ours = [(each.merged, path) for path, each in self._folders.items() if each.scope == key]
        return [Path(path) for _, path in sorted(ours, key=lambda p: p[0]) if Path(path).is_dir()]

    def path_within(self, key: str, path: str) -> str:
        """Return a file's path from the folder of this project that holds or held it."""
        file = PurePath(path)
        ours = [name for name, each in self._folders.items() if each.scope == key]
        holders = [name for name in (ScopeKey(key).name, *ours) if file.is_relative_to(name)]
        return file.relative_to(max(holders, key=len)).as_posix() if holders else path

    def folder_of(self, key: str) -> Path | None:
        """Return the folder by which Magic Context knows this project, even if it is gone."""
        if ScopeKey(key).kind != "project" or ScopeKey(key).is_remote:
            return None
        own = (path for path in self.folders_of(key) if not self._folders[str(path)].merged)
        return next(own, Path(ScopeKey(key).name))

    @property
    def keys(self) -> set[str]:
        return {each.scope for each in self._folders.values()}

    def chosen_by(self, reader: str) -> str | None:
        return self._chosen.get(reader)

    def keep(self, root: Path | None, stored_keys: Iterable[str] = ()) -> None:
        """Record this project, and those that have something stored and no record yet.

        Those keep their keys, or two clones from before would hide one's memory behind the other's.
        """
        before = dict(self._folders)
        for key in {key for key in stored_keys if ScopeKey(key).kind == "project"} - self.keys:
            path = Path(ScopeKey(key).name)
            if str(path) not in self._folders and path.is_dir():
                self._folders[str(path)] = replace(_examine(path), scope=key)
        if root:
            self._record(root)
        if self._folders != before:
            self._save()

    def merge(self, source: str, target: str) -> None:
        """Point the source's folders, and the people who chose it, at the target."""
        if source not in self.keys and (root := self.folder_of(source)) and root.is_dir():
            self._folders.setdefault(str(root), replace(_examine(root), scope=source))
        if ScopeKey(source).is_remote:
            self._folders.setdefault(ScopeKey(source).name, Folder(source))
        for path, each in self._folders.items():
            if each.scope == source:
                self._folders[path] = replace(each, scope=target, merged=True)
        self._chosen = {who: target if key == source else key for who, key in self._chosen.items()}
        self._save()

    def choose(self, reader: str, key: str | None) -> None:
        self._chosen.pop(reader, None)
        if key:
            self._chosen[reader] = key
        self._save()

    def _record(self, root: Path) -> None:
        known = self._folders.get(str(root))
        if known and known.inode == _inode(root):
            if not known.commit and (root / ".git").exists():
                self._folders[str(root)] = replace(
                    _examine(root), scope=known.scope, merged=known.merged
                )
            return
        found = self._match(root, _examine(root))
        self._folders = {p: f for p, f in self._folders.items() if not f.is_same_folder(found)}
        if known and not known.is_clone_of(found):  # it was moved away, and may yet turn up
            self._folders[f"{root}#{known.inode}"] = known
        self._folders[str(root)] = found

    def _match(self, root: Path, found: Folder) -> Folder:
        here, all_known = self._folders.get(str(root)), self._folders.values()
        candidates = chain(
            (each for each in all_known if each.is_same_folder(found)),
            # Restored from a backup, or cloned again, unless it is plainly another repository.
            [here] if here and (here.is_clone_of(found) or not here.commit) else [],
            (each for each in all_known if each.is_clone_of(found)),
        )
        if same := next(candidates, None):
            return replace(found, scope=same.scope, merged=same.merged)
        keys = chain([found.scope], (f"{found.scope}#{n}" for n in count(2)))
        return replace(found, scope=next(key for key in keys if key not in self.keys))

    def _save(self) -> None:
        folders = {path: asdict(each) for path, each in self._folders.items()}
        self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if self.problem:
            self._path.replace(self._path.with_suffix(".damaged"))
            self.problem = ""
        stored = json.dumps({"folders": folders, "chosen": self._chosen}, indent=1)
        replace_file(self._path, [stored.encode()])


def _examine(root: Path) -> Folder:
    folder = Folder(ScopeKey.project(root), _inode(root), _birth(root))
    if not (root / ".git").exists() and not (root / "HEAD").exists():
        return folder
    commits = _output(root, "git", "rev-list", "--max-parents=0", "HEAD").split()
    url = _output(root, "git", "config", "--local", "remote.origin.url")
    remote = _URL_PARTS.sub("", _URL_PARTS.sub("", url)).replace(":", "/").lower()
    digest = hashlib.sha256(os.fsencode(remote)).hexdigest()[:16] if remote else ""
    return replace(folder, commit=min(commits, default=""), remote=digest)


def _inode(folder: Path) -> int:
    try:
        return folder.stat().st_ino
    except OSError:
        return 0


def _birth(folder: Path) -> str:
    """Return when a folder was made. Python reads that on macOS and Windows, but not on Linux."""
    with suppress(OSError):
        if born := getattr(folder.stat(), "st_birthtime", None):
            return str(born)
    born = _output(folder, "stat", "--format=%.9W", ".")
    return born.replace(",", ".") if born.strip("0.,?-") else ""


def _output(folder: Path, *command: str) -> str:
    with suppress(OSError, subprocess.SubprocessError):
        ran = subprocess.run(
            command,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_COMMAND_SECONDS,
            check=True,
        )
        return os.fsdecode(ran.stdout).strip()
    return ""
