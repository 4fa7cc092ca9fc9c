"""What we ask of npm. It runs on the Node that we chose, with the user's registry settings."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from magic_hermes_bridge import Copy, Node, Unavailable, manifest, npm_prefix, read_copy

from .file_transaction import FileTransaction

_FIX = "Check npm's registry settings, or name a copy with --package-root."
_QUIET = ("--no-audit", "--no-fund", "--no-update-notifier", "--loglevel=error")
_CREDENTIALS = re.compile(r"(?<=://)[^\s/]+@")


def latest_version(node: Node) -> str | None:
    """Return npm's latest version, or None if it cannot tell. Nothing is written."""
    with TemporaryDirectory(prefix="magic-hermes-") as folder:
        query = ("view", manifest().package, "dist-tags.latest", "--no-json", "--fetch-retries=0")
        try:
            shown = _npm(node, Path(folder), *query, f"--cache={folder}", timeout=15).strip()
        except Unavailable:
            return None
    return shown if re.fullmatch(r"\d+\.\d+\.\d+\S*", shown) else None


def install(node: Node, version: str, changes: FileTransaction) -> Copy:
    """Install a version into our own prefix. The old copy stays until the new one is complete."""
    prefix, package = npm_prefix(), manifest().package
    changes.make_folder(prefix.parent)
    draft = Path(mkdtemp(prefix=".npm-", dir=prefix.parent))
    # Nothing that upstream loads needs a build, and one script would download GPU libraries.
    flags = ("--save-exact", "--omit=dev", "--ignore-scripts", "--fetch-retry-maxtimeout=2000")
    try:
        (draft / "package.json").write_text('{"private": true}\n', encoding="utf-8")
        _npm(node, draft, "install", f"{package}@{version}", *flags, timeout=1800)
        read_copy(draft / "node_modules" / package)
        changes.replace_folder(prefix, draft)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return read_copy(prefix / "node_modules" / package, "magic-hermes")


def _npm(node: Node, folder: Path, *arguments: str, timeout: float) -> str:
    path = os.pathsep.join([str(node.path.parent), *os.get_exec_path()])
    if not (npm := shutil.which("npm", path=path)):
        raise Unavailable(f"There is no npm beside {node.path} or on PATH.", "Install npm.")
    try:
        done = subprocess.run(
            [npm, *arguments, f"--prefix={folder}", "--fetch-retry-mintimeout=500", *_QUIET],
            cwd=folder,
            env={**os.environ, "PATH": path},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=timeout,
        )
    except subprocess.TimeoutExpired as error:
        raise Unavailable(f"npm did not finish in {timeout:g} s.", _FIX) from error
    except OSError as error:
        raise Unavailable(f"{npm} cannot be run: {error.strerror}.", "Install npm.") from error
    if done.returncode:
        raise Unavailable(f"npm could not get {arguments[1]}: {_cause(done.stderr)}.", _FIX)
    return done.stdout


def _cause(stderr: str) -> str:
    lines = (re.sub(r"^npm (error|ERR!)", "", line).strip() for line in stderr.splitlines())
    told = [line for line in lines if line and not line.startswith(("code ", "syscall ", "errno "))]
    return _CREDENTIALS.sub("", told[0])[:300].rstrip(".") if told else "it gave no reason"
