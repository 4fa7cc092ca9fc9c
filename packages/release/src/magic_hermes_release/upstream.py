"""Follow Magic Context's releases: find the next, choose its route, and move the pin."""

from pathlib import Path
from typing import Literal, NamedTuple

from packaging.version import Version

from . import npm
from .errors import ReleaseError
from .files import restored_on_failure
from .git import Git
from .github import UPSTREAM, GitHub
from .pin import PIN_FILES, Pin, pin_problems, read_pin, require_pin_agreement, write_pin
from .plan import is_unfinished
from .steps import Steps, say
from .versions import series_of
from .workspace import Workspace


class SyncRoute(NamedTuple):
    name: Literal["none", "patch", "adopt"]
    version: Version


def next_upstream(root: Path) -> Version | None:
    """Return the newest stable release above the pin: catching up takes one jump."""
    pinned = read_pin(root).version
    newest = max([pinned, *GitHub(Git(root)).upstream_releases()])
    return newest if newest > pinned else None


def choose_route(root: Path, requested: Version | None, allow_series_jump: bool) -> SyncRoute:
    git, pin = Git(root), read_pin(root)
    github = GitHub(git)
    if requested:
        require_allowed(pin, requested, allow_series_jump)
        if requested not in github.upstream_releases():
            raise ReleaseError(f"v{requested} is not a stable release of {UPSTREAM}")
    # A run that died after its push has moved the pin, so no later one would see work to do.
    if is_unfinished(git, github, git.remote(), Workspace(root).version):
        return SyncRoute("patch", pin.version)
    version = requested or next_upstream(root) or pin.version
    if version == pin.version:
        return SyncRoute("none", version)
    return SyncRoute("adopt" if pin.is_series_jump(version) else "patch", version)


def require_allowed(pin: Pin, version: Version, allow_series_jump: bool) -> None:
    if version < pin.version:
        raise ReleaseError(f"Magic Context {version} goes backwards from the pin, {pin.version}")
    if pin.is_series_jump(version) and not allow_series_jump:
        raise ReleaseError(
            f"Magic Context {version} leaves series {series_of(pin.version)}, which may migrate "
            "users' stores: that needs --allow-series-jump (allow_series_jump in the workflow)"
        )


def sync_upstream(root: Path, version: Version, wait: float, steps: Steps) -> None:
    pin = read_pin(root)
    if version == pin.version and not pin_problems(root):
        say(f"Magic Context is already pinned at {version}.")
        return
    what = f"wait up to {wait:g} s for {pin.package}@{version} on npm"
    steps.run(what, npm.wait_for, root, pin.package, version, wait)
    with restored_on_failure(root / name for name in PIN_FILES):
        steps.run(f"move the pin from {pin.version} to {version}", write_pin, root, version)
        steps.run("have npm write the lock file", _lock, root)


def _lock(root: Path) -> None:
    npm.update_lock(root)
    require_pin_agreement(root)
