"""The Magic Context version that we pin: the compatibility manifest and npm's files."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from packaging.version import Version

from .errors import ReleaseError, listing
from .files import parse_object, read_object, replace_member
from .versions import parse_version, series_of

COMPATIBILITY = "packages/bridge/src/magic_hermes_bridge/magic_context_compat.json"
NPM_PREFIX = "tools/upstream"
NPM_MANIFEST = f"{NPM_PREFIX}/package.json"
NPM_LOCK = f"{NPM_PREFIX}/package-lock.json"
PIN_FILES = (COMPATIBILITY, NPM_MANIFEST, NPM_LOCK)


@dataclass(frozen=True)
class Pin:
    package: str
    version: Version
    accepted_series: tuple[str, ...]

    def is_series_jump(self, version: Version) -> bool:
        return series_of(version) != series_of(self.version)

    def installed_copy(self, root: Path) -> Path:
        return root / NPM_PREFIX / "node_modules" / self.package


def read_pin(root: Path) -> Pin:
    manifest = read_object(root / COMPATIBILITY)
    package, accepted = manifest.get("package"), manifest.get("accepted_series")
    if not isinstance(package, str):
        raise ReleaseError(f'"package" in {COMPATIBILITY} must name an npm package')
    if not isinstance(accepted, list) or not all(isinstance(each, str) for each in accepted):
        raise ReleaseError(f'"accepted_series" in {COMPATIBILITY} must be a list like ["0.38"]')
    tested = parse_version(manifest.get("tested_version"), f'"tested_version" in {COMPATIBILITY}')
    return Pin(package, tested, tuple(accepted))


def write_pin(root: Path, version: Version) -> None:
    """Move both manifests to `version`. The lock file is npm's to write."""
    pin = read_pin(root)
    accepted = list(dict.fromkeys([*pin.accepted_series, series_of(version)]))
    replace_member(root / NPM_MANIFEST, pin.package, str(version))
    replace_member(root / COMPATIBILITY, "accepted_series", accepted)
    replace_member(root / COMPATIBILITY, "tested_version", str(version))


def pin_problems(root: Path) -> list[str]:
    pin = read_pin(root)
    stated = {NPM_MANIFEST: _dig(read_object(root / NPM_MANIFEST), "dependencies", pin.package)}
    if (root / NPM_LOCK).exists():
        lock = read_object(root / NPM_LOCK)
        stated[NPM_LOCK] = _dig(lock, "packages", f"node_modules/{pin.package}", "version")
    problems = [
        f"{name} has {pin.package} at {version or 'no version'}, but the tested version is "
        f"{pin.version}"
        for name, version in stated.items()
        if version != str(pin.version)
    ]
    if series_of(pin.version) not in pin.accepted_series:
        problems.append(f"{COMPATIBILITY} tests {pin.version} but does not accept its series")
    return problems


def require_pin_agreement(root: Path) -> None:
    if problems := pin_problems(root):
        raise ReleaseError(listing("the Magic Context pins disagree", problems))


def without_pin(name: str, text: str, package: str) -> dict[str, Any]:
    """Return what one of the two manifests says besides that which a sync changes."""
    manifest = parse_object(text, name)
    if name == COMPATIBILITY:
        return {**manifest, "tested_version": None, "accepted_series": None}
    return {**manifest, "dependencies": {**manifest.get("dependencies", {}), package: None}}


def _dig(value: object, *keys: str) -> object:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
