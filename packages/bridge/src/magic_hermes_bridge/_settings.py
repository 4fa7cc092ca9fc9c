"""Which of upstream's config files apply. They are only looked at, never read as settings."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ._paths import user_config_path

Stamp = tuple[tuple[Path, int, int], ...]
"""The files that exist, each with its time and size. Empty if there are none."""

# Upstream moves a file from the last three into the first.
_PROJECT_FOLDERS = (".cortexkit", ".", ".opencode", ".pi")


def user_stamp() -> Stamp:
    return _stamp([user_config_path().parent])


def project_stamp(project: Path) -> Stamp:
    return _stamp(project / folder for folder in _PROJECT_FOLDERS)


def _stamp(folders: Iterable[Path]) -> Stamp:
    found = []
    for folder in folders:
        for path in (folder / "magic-context.jsonc", folder / "magic-context.json"):
            with suppress(OSError):
                status = path.stat()
                found.append((path, status.st_mtime_ns, status.st_size))
    return tuple(found)
