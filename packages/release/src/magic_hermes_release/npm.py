"""What we ask of npm."""

import re
import shutil
import tarfile
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from packaging.version import Version

from .errors import ReleaseError
from .files import read_object
from .pin import NPM_PREFIX, read_pin
from .programs import WITHOUT_TOKENS, Outcome, attempt, output_of, transcript

_LONGEST_PAUSE = 30.0
_BUNDLE = re.compile(r"[^/]+/dist/[^/]+\.js")
_FENCE = re.compile(rb"\bLATEST_SUPPORTED_VERSION = (\d+)")


def wait_for(root: Path, package: str, version: Version, seconds: float) -> None:
    """Poll until the registry has the version: a GitHub release can come out before it does."""
    deadline, pause = time.monotonic() + seconds, 1.0
    while True:
        outcome = _npm(root, "view", f"{package}@{version}", "version", timeout=120)
        # For a missing version, old npm prints nothing and exits 0.
        if outcome.returncode == 0 and outcome.stdout.strip() == str(version):
            return
        remaining = deadline - time.monotonic()
        if remaining <= 0:
            headline = f"{package}@{version} is not on npm after {seconds:g} s"
            raise ReleaseError(f"{headline}\n{transcript(outcome)}".strip())
        time.sleep(min(pause, remaining))
        pause = min(pause * 2, _LONGEST_PAUSE)


def update_lock(root: Path) -> None:
    _install(root, "--package-lock-only", "--ignore-scripts")
    _drop_inventory(root)


def install_pinned(root: Path) -> None:
    _drop_inventory(root)
    _install(root)
    pin = read_pin(root)
    installed = read_object(pin.installed_copy(root) / "package.json").get("version")
    if installed != str(pin.version):
        raise ReleaseError(f"npm installed {pin.package} {installed}, not the pin, {pin.version}")


def schema_fence(root: Path, package: str, version: Version) -> int | None:
    """Read the newest store schema that a published version supports, without running it."""
    with TemporaryDirectory() as scratch:
        # From the repository, so that a project's .npmrc applies.
        output_of(_npm(root, "pack", f"{package}@{version}", "--pack-destination", scratch))
        with tarfile.open(next(Path(scratch).glob("*.tgz"))) as archive:
            for member in archive:
                bundle = archive.extractfile(member) if _BUNDLE.fullmatch(member.name) else None
                if bundle and (found := _FENCE.search(bundle.read())):
                    return int(found[1])
    return None


def _install(root: Path, *flags: str) -> None:
    # Online, since npm's cached list of versions can be older than the pin.
    common = ("--prefix", NPM_PREFIX, "--prefer-online", "--no-audit", "--no-fund")
    output_of(_npm(root, "install", *common, *flags))


def _drop_inventory(root: Path) -> None:
    """Delete npm's cached inventory, which it trusts over the contents of node_modules."""
    (root / NPM_PREFIX / "node_modules" / ".package-lock.json").unlink(missing_ok=True)


def _npm(root: Path, *arguments: str, timeout: float = 1800) -> Outcome:
    npm = shutil.which("npm") or "npm"  # On Windows it is npm.cmd.
    return attempt(npm, *arguments, cwd=root, env=WITHOUT_TOKENS, timeout=timeout)
