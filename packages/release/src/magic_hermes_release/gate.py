"""The checks that a release must pass, and the files that it ships."""

import hashlib
import sys
from dataclasses import dataclass
from pathlib import Path

from packaging.version import Version

from .errors import ReleaseError, listing
from .pin import read_pin
from .programs import WITHOUT_TOKENS, Overrides, attempt, output_of
from .workspace import Workspace

DEV = "tools/dev"
CHECKS = ("lint", "types", "node-checks", "test")  # the quick ones first


@dataclass(frozen=True)
class Artifacts:
    """One version's files in dist/. Whatever else lies there is neither shipped nor removed."""

    workspace: Workspace
    version: Version

    def wheel(self, name: str) -> Path:
        return self._file(name, "-py3-none-any.whl")

    @property
    def distributions(self) -> list[Path]:
        names = self.workspace.packages
        return sorted([*map(self.wheel, names), *(self._file(name, ".tar.gz") for name in names)])

    @property
    def checksums(self) -> Path:
        return self.workspace.root / "dist" / "SHA256SUMS"

    @property
    def files(self) -> list[Path]:
        return [*self.distributions, self.checksums]

    def _file(self, name: str, suffix: str) -> Path:
        return self.checksums.with_name(f"{name.replace('-', '_')}-{self.version}{suffix}")


def dev_command(root: Path) -> tuple[str | Path, ...]:
    return (sys.executable, root / DEV) if sys.platform == "win32" else (DEV,)


def run_check(root: Path, script: str) -> None:
    copy = read_pin(root).installed_copy(root)
    required = {"MAGIC_CONTEXT_PACKAGE_ROOT": str(copy), "MAGIC_HERMES_REQUIRE_UPSTREAM": "1"}
    # A forgotten `-k` or `-m` in the caller's shell must not thin out the tests.
    _run_script(root, script, {**required, "PYTEST_ADDOPTS": None})


def build(artifacts: Artifacts) -> None:
    for path in artifacts.files:
        path.unlink(missing_ok=True)  # or an old file could stand in for one that was not built
    # Without SOURCE_DATE_EPOCH hatchling stamps a fixed time, so builds match byte for byte.
    _run_script(artifacts.workspace.root, "build", {"SOURCE_DATE_EPOCH": None})
    if missing := [path.name for path in artifacts.distributions if not path.is_file()]:
        raise ReleaseError(listing(f"`{DEV} build` did not make", missing))
    lines = (
        f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path.name}\n"
        for path in artifacts.distributions
    )
    artifacts.checksums.write_text("".join(lines), encoding="utf-8", newline="\n")


def _run_script(root: Path, script: str, env: Overrides) -> None:
    env = {**env, **WITHOUT_TOKENS}
    output_of(attempt(*dev_command(root), script, cwd=root, env=env, timeout=None, capture=False))
