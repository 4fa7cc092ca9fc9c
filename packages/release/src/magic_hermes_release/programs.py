"""Run other programs, always without a shell."""

import os
import shlex
import subprocess
from collections.abc import Mapping
from pathlib import Path

from .errors import ReleaseError

Outcome = subprocess.CompletedProcess[str]
# Changes to our own environment; None removes a variable.
Overrides = Mapping[str, str | None]

# Whatever installs or runs third-party code has no use for the right to push.
WITHOUT_TOKENS: Overrides = {"GH_TOKEN": None, "GITHUB_TOKEN": None}


def attempt(
    *command: str | Path,
    cwd: Path,
    env: Overrides | None = None,
    stdin: str = "",
    timeout: float | None = 600,
    capture: bool = True,
) -> Outcome:
    """Run a program to its end, whatever its exit status."""
    merged = {**os.environ, **(env or {})}
    try:
        return subprocess.run(
            [str(part) for part in command],
            cwd=cwd,
            env={name: value for name, value in merged.items() if value is not None},
            input=stdin,
            timeout=timeout,
            capture_output=capture,
            encoding="utf-8",
            errors="replace",
            check=False,
        )
    except subprocess.TimeoutExpired as error:
        raise ReleaseError(f"`{shlex.join(error.cmd)}` did not end in {timeout:g} s") from None
    except OSError as error:
        raise ReleaseError(f"cannot run {command[0]}: {error.strerror}") from None


def output_of(outcome: Outcome) -> str:
    """Return what a program printed, or raise with its own words if it failed."""
    if outcome.returncode:
        headline = f"`{shlex.join(outcome.args)}` exited with status {outcome.returncode}"
        raise ReleaseError(f"{headline}\n{transcript(outcome)}".strip())
    return outcome.stdout or ""


def transcript(outcome: Outcome) -> str:
    return "\n".join(text.strip() for text in (outcome.stdout, outcome.stderr) if text).strip()
