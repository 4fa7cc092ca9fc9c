"""Type-check, lint and test the bridge's Node host: `python -m testbed.node_checks`."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
from pathlib import Path

from filelock import FileLock

from magic_hermes_bridge import NodeMissing, fetch_node, find_node

ROOT = Path(__file__).resolve().parents[2]
CACHE = ROOT / ".cache"
BRIDGE = ROOT / "packages" / "bridge"


def ensure_node() -> Path:
    """The machine's Node if it is new enough, or else one fetched into the checkout's cache."""
    try:
        return find_node().path
    except NodeMissing:
        CACHE.mkdir(exist_ok=True)
        with FileLock(CACHE / "node.lock"):
            return fetch_node(CACHE / "node").path


def npm(node: Path, directory: Path, *arguments: str) -> int:
    """Run npm, and every script that it starts, under `node`."""
    path = f"{node.parent}{os.pathsep}{os.environ.get('PATH', '')}"
    command = [shutil.which("npm", path=path) or "npm", "--loglevel=error", *arguments]
    return subprocess.run(command, cwd=directory, env={**os.environ, "PATH": path}).returncode


def main() -> int:
    node = ensure_node()
    installed = BRIDGE / "node_modules" / ".package-lock.json"
    locked_at = (BRIDGE / "package-lock.json").stat().st_mtime
    stale = not installed.exists() or installed.stat().st_mtime < locked_at
    if stale and (failed := npm(node, BRIDGE, "ci", "--no-audit", "--no-fund")):
        return failed
    return max(npm(node, BRIDGE, "run", script) for script in ("types", "lint", "test"))


if __name__ == "__main__":
    sys.exit(main())
