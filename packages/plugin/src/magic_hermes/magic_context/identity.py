"""Name our scopes and conversations as upstream names its projects and sessions."""

from __future__ import annotations

import hashlib
import os
import re
import secrets
import subprocess
from contextlib import suppress
from pathlib import Path

import magic_hermes_bridge as bridge
from magic_hermes_governor.viewer import Scope

_GIT_SECONDS = 10
_SUFFIX = re.compile(r"-[0-9a-f]{6}$")


def upstream_project(scope: Scope) -> Path:
    """Return the scope's folder, or a stand-in for home, where upstream keeps no memory."""
    directory = Path.home() if scope.directory == scope.placeholder_directory else scope.directory
    return bridge.project_directory(directory, home_scope=scope.placeholder_directory)


def project_identity(scope: Scope) -> str:
    """Return upstream's name for the scope's folder, without creating anything."""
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


def fork_name(conversation: str) -> str:
    return f"{conversation}-{secrets.token_hex(3)}"


def possible_conversations(session: str) -> tuple[str, str]:
    """Return the conversations that a session may belong to, with the exact name first."""
    return session, _SUFFIX.sub("", session)
