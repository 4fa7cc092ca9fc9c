"""Accept a copy from a series that we have not run, by running it."""

from __future__ import annotations

import os
import sqlite3
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from ._certification_run import Trial, TrialFailed
from ._copies import Copy, find_copy, read_copy
from ._errors import BridgeError
from ._files import Json, write_object
from ._node import find_node
from ._runtime import CERTIFICATE_FORMAT, Runtime, certificate_path


@dataclass(frozen=True)
class Check:
    name: str
    passed: bool
    problem: str = ""


@dataclass(frozen=True)
class Certificate:
    """Records the result of `certify`. Its `checks` end at the first one that failed."""

    copy: Copy
    node_version: str
    checks: tuple[Check, ...]

    @property
    def passed(self) -> bool:
        return all(check.passed for check in self.checks)

    def to_json(self) -> Json:
        return {
            "passed": self.passed,
            "package_root": str(self.copy.root),
            "version": self.copy.version,
            "lane": self.copy.lane,
            "fingerprint": self.copy.fingerprint,
            "node_version": self.node_version,
            "checks": [asdict(check) for check in self.checks],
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


def _run(runtime: Runtime) -> Iterator[Check]:
    with TemporaryDirectory(prefix="magic-hermes-certify-") as directory:
        trial = Trial(runtime, Path(directory).resolve())
        with trial.pool:
            for name, step in trial.steps().items():
                try:
                    step()
                except (TrialFailed, BridgeError, sqlite3.Error) as error:
                    yield Check(name, False, getattr(error, "reason", str(error)))
                    return
                yield Check(name, True)
