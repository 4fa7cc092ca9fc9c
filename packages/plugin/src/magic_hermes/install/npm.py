"""What we ask of npm. It runs on the Node that we chose, with the user's registry settings."""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
import tarfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import NamedTuple

from magic_hermes_bridge import (
    Copy,
    Node,
    Unavailable,
    manifest,
    npm_prefix,
    peers_prefix,
    read_copy,
)

from .file_transaction import FileTransaction
from .versions import order

_FIX = "Check npm's registry settings, or name a copy with --package-root."
_QUIET = ("--no-audit", "--no-fund", "--no-update-notifier", "--loglevel=error")
_INSTALL_FLAGS = (
    "--save-exact",
    "--omit=dev",
    "--ignore-scripts",  # Nothing needs a build, and one script would download GPU libraries.
    "--legacy-peer-deps",  # Pi is a peer, and the sidecar stands in for it.
    "--fetch-retry-maxtimeout=2000",
)
_CODE = re.compile(r"[^/]+/(package\.json|dist(?:/[\w@-][\w.@-]*)+js)")  # no part is ".."
_CREDENTIALS = re.compile(r"(?<=://)[^\s/]+@")


class Preview(NamedTuple):
    lane: int | None
    fingerprint: str = ""


def latest_version(node: Node) -> str | None:
    """Return npm's latest version, or None if it cannot tell."""
    try:
        shown = _view(node, "dist-tags.latest", timeout=15)
    except Unavailable:
        return None
    return shown[0] if shown else None


def released_versions(node: Node) -> list[str]:
    """List the stable versions, newest first."""
    stable = (version for version in _view(node, "versions", timeout=60) if "-" not in version)
    return sorted(stable, key=order, reverse=True)


def preview(node: Node, version: str) -> Preview:
    """Describe a version. Unless we know it, its own code is fetched, without its libraries."""
    if version in manifest().lanes:
        return Preview(manifest().lanes[version])
    with TemporaryDirectory(prefix="magic-hermes-") as scratch:
        folder = Path(scratch)
        _npm(node, folder, "pack", f"{manifest().package}@{version}", timeout=300)
        with tarfile.open(next(folder.glob("*.tgz"))) as archive:
            for member in archive:
                if (name := _CODE.fullmatch(member.name)) and (file := archive.extractfile(member)):
                    (folder / name[1]).parent.mkdir(parents=True, exist_ok=True)
                    (folder / name[1]).write_bytes(file.read())
        copy = Copy(folder, version)
        return Preview(copy.lane, copy.fingerprint)


def install(
    node: Node, version: str, changes: FileTransaction, accept: Callable[[Copy], bool]
) -> Copy | None:
    """Install a version into our own prefix, in place of the old one, if `accept` passes it."""
    prefix, package = npm_prefix(), manifest().package
    with _draft(node, prefix, [f"{package}@{version}"], changes) as draft:
        if not accept(read_copy(draft / "node_modules" / package)):
            return None
        changes.replace_folder(prefix, draft)
    return read_copy(prefix / "node_modules" / package, "magic-hermes")


def install_peers(node: Node, peers: Mapping[str, str], changes: FileTransaction) -> None:
    """Install the libraries that a copy leaves to Pi, where every sidecar finds them."""
    if (listing := peers_prefix() / "package.json").exists():  # those of other copies stay
        peers = {**json.loads(listing.read_bytes()).get("dependencies", {}), **peers}
    wanted = [f"{name}@{versions}" for name, versions in peers.items()]
    with _draft(node, peers_prefix(), wanted, changes) as draft:
        changes.replace_folder(peers_prefix(), draft)


@contextmanager
def _draft(
    node: Node, prefix: Path, packages: list[str], changes: FileTransaction
) -> Iterator[Path]:
    """Install packages into a new folder beside `prefix`, which is removed unless it is moved."""
    changes.make_folder(prefix.parent)
    draft = Path(mkdtemp(prefix=".npm-", dir=prefix.parent))
    try:
        (draft / "package.json").write_text('{"private": true}\n', encoding="utf-8")
        _npm(node, draft, "install", *packages, *_INSTALL_FLAGS, timeout=1800)
        yield draft
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _view(node: Node, field: str, *, timeout: float) -> list[str]:
    """Return the versions in one field of the package's listing, without writing to npm's cache."""
    with TemporaryDirectory(prefix="magic-hermes-") as folder:
        query = ("view", manifest().package, field, "--json", "--fetch-retries=0")
        shown = _npm(node, Path(folder), *query, f"--cache={folder}", timeout=timeout)
    return re.findall(r'"(\d+\.\d+\.\d+[\w.+-]*)"', shown)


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
