"""Which of upstream's projects a scope is."""

from __future__ import annotations

import hashlib
import os
import subprocess
from contextlib import suppress
from pathlib import Path

import magic_hermes_bridge as bridge
from magic_hermes_governor.viewer import Scope

_GIT_SECONDS = 10


def upstream_project(scope: Scope) -> Path:
    """Upstream keeps no memory for the home folder, and the bridge then makes the stand-in."""
    directory = Path.home() if scope.directory == scope.placeholder_directory else scope.directory
    return bridge.project_directory(directory, home_scope=scope.placeholder_directory)


def project_identity(scope: Scope) -> str:
    """What upstream calls the folder that `upstream_project` gives it. Nothing is created."""
    directory = scope.directory
    checkout = next((d for d in (directory, *directory.parents) if (d / ".git").exists()), None)
    if directory == scope.placeholder_directory or checkout == Path.home().resolve():
        return _by_path(scope.placeholder_directory.resolve())
    with suppress(OSError, subprocess.SubprocessError):
        roots = subprocess.run(
            ["git", "rev-list", "--max-parents=0", "HEAD"],
            cwd=directory,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_GIT_SECONDS,
            check=True,
        ).stdout.split()
        if roots:
            return f"git:{min(roots).decode()}"
    return _by_path(directory)


def _by_path(directory: Path) -> str:
    return f"dir:{hashlib.md5(os.fsencode(directory), usedforsecurity=False).hexdigest()[:12]}"
