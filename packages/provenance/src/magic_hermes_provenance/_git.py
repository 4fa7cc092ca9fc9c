"""Run git against one directory, whatever repository the environment points at."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

DEFAULT_TIMEOUT = 10.0

# Git exports several of these to its hooks. GIT_CONFIG_COUNT and the like stay: they change
# where a push goes, and CI grants `safe.directory` through them.
_REDIRECTING = {
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_DIR",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_WORK_TREE",
}


class ProvenanceError(Exception):
    """A check could not run, or a repair was not made."""


@dataclass(frozen=True)
class GitRunner:
    directory: Path
    timeout: float

    def run(self, *args: str) -> str:
        return self._output(self._call(args))

    def lookup(self, *args: str, absent: str) -> str | None:
        """Run git, and return None if it fails with the complaint `absent`."""
        result = self._call(args)
        if result.returncode and absent in os.fsdecode(result.stderr):
            return None
        return self._output(result)

    def _call(self, args: tuple[str, ...]) -> subprocess.CompletedProcess[bytes]:
        env = {name: value for name, value in os.environ.items() if name not in _REDIRECTING}
        try:
            return subprocess.run(
                ["git", "-C", str(self.directory), *args],
                env=env | {"LC_ALL": "C"},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=self.timeout,
            )
        except FileNotFoundError:
            raise ProvenanceError("git is not installed, or not on PATH") from None
        except subprocess.TimeoutExpired:
            raise ProvenanceError(f"git did not answer within {self.timeout:g} s") from None
        except (OSError, ValueError) as error:
            raise ProvenanceError(f"cannot run git: {error}") from None

    def _output(self, result: subprocess.CompletedProcess[bytes]) -> str:
        if result.returncode:
            raise ProvenanceError(f"{self.directory}: {_complaint(result)}")
        return os.fsdecode(result.stdout).removesuffix("\n")


def _complaint(result: subprocess.CompletedProcess[bytes]) -> str:
    for line in os.fsdecode(result.stderr).splitlines():
        level, _, message = line.partition(": ")
        if level in ("fatal", "error"):
            return message
    return f"git exited with status {result.returncode}"
