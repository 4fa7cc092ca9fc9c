"""Changes to files, all taken back unless the whole command succeeds."""

from __future__ import annotations

import os
import shutil
import time
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path

from magic_hermes_governor.files import replace_file

from ..profile.errors import SetupError


class FileTransaction:
    def __init__(self) -> None:
        self._undo = ExitStack()
        self._leftovers = ExitStack()

    def __enter__(self) -> FileTransaction:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        with self._leftovers:
            if failure:
                self._undo.close()

    def write(self, path: Path, content: bytes) -> None:
        """Write a file through any link, keeping its mode and owner. A new file is private."""
        path = path.resolve()
        if not path.exists() or path.read_bytes() != content:
            if path.exists() and not os.access(path, os.W_OK):
                raise SetupError(f"{path} is read-only.", "Make it writable.")
            self.protect(path)
            replace_file(path, [content], keep_access=True)

    def remove(self, path: Path) -> None:
        if path.exists():
            self.protect(path)
            path.unlink()

    def protect(self, path: Path) -> None:
        """Remember a file, or that there is none, before something changes it."""
        self.make_folder(path.parent)
        if path.exists():
            self._undo.callback(_restore, path, path.read_bytes())
        else:
            self._undo.callback(path.unlink, missing_ok=True)

    def back_up(self, path: Path) -> Path:
        stem = f"{path.name}.bak-{time.strftime('%Y%m%d-%H%M%S')}"
        names = (path.with_name(f"{stem}-{n}" if n else stem) for n in count())
        backup = next(name for name in names if not os.path.lexists(name))
        self.write(backup, path.read_bytes())
        return backup

    def make_folder(self, path: Path) -> None:
        if not path.is_dir():
            self.make_folder(path.parent)
            path.mkdir(mode=0o700)
            self._undo.callback(remove_if_empty, path)

    def replace_folder(self, path: Path, draft: Path) -> None:
        """Put `draft`, which is beside `path`, in its place."""
        if os.path.lexists(path):
            old = path.rename(draft.with_name(f"{draft.name}.old"))
            self._undo.callback(old.rename, path)
            self._leftovers.callback(shutil.rmtree, old, ignore_errors=True)
        draft.rename(path)
        self.own_folder(path)

    def own_folder(self, path: Path) -> None:
        """Remove this new folder and all its contents if the command fails."""
        self._undo.callback(shutil.rmtree, path, ignore_errors=True)


def remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _restore(path: Path, content: bytes) -> None:
    if not path.exists() or path.read_bytes() != content:
        replace_file(path, [content], keep_access=True)
