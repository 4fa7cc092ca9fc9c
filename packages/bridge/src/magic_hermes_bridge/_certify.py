"""Accept a copy from a series that we have not run, by running it."""

from __future__ import annotations

import os
import sqlite3
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from ._certification_run import Trial
from ._copies import Copy, read_copy
from ._errors import BridgeError
from ._files import Json, write_object
from ._node import NODE_VARIABLE, find_node
from ._runtime import CERTIFICATE_FORMAT, Runtime, certificate_path, find_copy, uncertified_copies
from ._scripted_chat import Sandbox, TrialFailed

_RUN_SECONDS = 600
_RETRY_SECONDS = 86_400  # a failure may have been the machine's


@dataclass(frozen=True)
class Check:
    name: str
    passed: bool
    problem: str = ""
    required: bool = True
    """A copy that fails an optional check is accepted, and lacks only a convenience."""

    def to_json(self) -> Json:
        return {"name": self.name, "passed": self.passed, "problem": self.problem}


@dataclass(frozen=True)
class Certificate:
    """Records the result of `certify`. Its `checks` end at the first required one that failed."""

    copy: Copy
    node_version: str
    checks: tuple[Check, ...]

    @property
    def passed(self) -> bool:
        return all(check.passed for check in self.checks if check.required)

    def to_json(self) -> Json:
        return {
            "passed": self.passed,
            "package_root": str(self.copy.root),
            "version": self.copy.version,
            "lane": self.copy.lane,
            "fingerprint": self.copy.fingerprint,
            "node_version": self.node_version,
            "checks": [check.to_json() for check in self.checks if check.required],
            "optional_checks": [check.to_json() for check in self.checks if not check.required],
        }


def certify(
    package_root: str | os.PathLike[str] | None = None,
    *,
    on_check: Callable[[Check], object] | None = None,
) -> Certificate:
    """Drive a copy through a scripted conversation on a throwaway store, and record the result.

    A pass makes `find_runtime` accept exactly that code. Raises `Unavailable` if it cannot run.
    """
    copy = find_copy() if package_root is None else read_copy(package_root)
    runtime = Runtime(find_node(), copy)
    path = certificate_path(copy)  # Before the run, so that it names the code that ran.
    checks = []
    for check in _run(runtime):
        checks.append(check)
        if on_check:
            on_check(check)
    certificate = Certificate(copy, runtime.node.version, tuple(checks))
    stamp = {"format": CERTIFICATE_FORMAT, "time": int(time.time())}
    try:
        write_object(path, {**stamp, **certificate.to_json()})
    except OSError as error:
        raise BridgeError(f"The result cannot be recorded: {error}.") from error
    return certificate


def certify_in_background() -> None:
    """Start certifying each copy that needs it, in a process that may outlive this one."""
    for copy in uncertified_copies():
        result = certificate_path(copy)
        started = result.with_suffix(".started")
        if _age(result) < _RETRY_SECONDS or _age(started) < _RUN_SECONDS:
            continue
        node = find_node()
        write_object(started, {})
        process = subprocess.Popen(
            [sys.executable, "-m", __package__, "certify", "--package-root", copy.root],
            cwd=started.parent,
            # A managed Hermes puts its environment on the path as it starts.
            env={
                **os.environ,
                "PYTHONPATH": str(Path(__file__).parents[1]),
                NODE_VARIABLE: str(node.path),
            },
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        threading.Thread(target=process.wait, name="magic-hermes certify", daemon=True).start()


def _age(path: Path) -> float:
    return time.time() - (path.stat().st_mtime if path.exists() else 0)


def _run(runtime: Runtime) -> Iterator[Check]:
    with TemporaryDirectory(prefix="magic-hermes-certify-") as directory:
        sandbox = Sandbox(runtime, Path(directory).resolve())
        trial = Trial(sandbox)
        with sandbox.pool:
            for name, step in trial.steps().items():
                yield (check := _check(name, step, required=True))
                if not check.passed:
                    return
            for name, step in trial.optional_steps().items():
                yield _check(name, step, required=False)


def _check(name: str, step: Callable[[], None], *, required: bool) -> Check:
    try:
        step()
    except (TrialFailed, BridgeError, sqlite3.Error) as error:
        return Check(name, False, getattr(error, "reason", str(error)), required)
    return Check(name, True, required=required)
