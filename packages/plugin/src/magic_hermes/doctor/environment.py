"""Find the facts that several checks share, each once, when a check first needs it."""

from __future__ import annotations

import os
import re
import shutil
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Generic, TypeVar

import magic_hermes_bridge as bridge
from magic_hermes_bridge import Copy, Runtime, Unavailable

from ..install.record import HomeRecord
from ..profile.config import Config
from ..profile.errors import SetupError
from ..profile.home import hermes_root
from ..profile.settings import Settings
from .checks import CheckResult, Clock

T = TypeVar("T")
# A console script's interpreter, or the console script that a wrapper script starts.
_IN_LAUNCHER = re.compile(r"(/[^\n\"']*/bin)/(?:python[\d.]*|hermes)\b")
_SCRIPTS, _EXE = ("Scripts", ".exe") if os.name == "nt" else ("bin", "")


class _Once(Generic[T]):
    """A call whose result, or whose `Unavailable` or `SetupError`, is kept."""

    def __init__(self, find: Callable[[], T]) -> None:
        self._find, self._lock = find, threading.Lock()
        self._outcome: list[T | Exception] = []

    def __call__(self) -> T:
        with self._lock:
            if not self._outcome:
                try:
                    self._outcome.append(self._find())
                except (Unavailable, SetupError) as error:
                    self._outcome.append(error)
        if isinstance(outcome := self._outcome[0], Exception):
            raise outcome
        return outcome

    def or_none(self) -> T | None:
        """Return None on a failure, for a check that leaves it to another to report it."""
        with suppress(Unavailable, SetupError):
            return self()
        return None


class Environment:
    """One Hermes home, with the interpreter and the copy of Magic Context that it uses."""

    def __init__(self, home: Path, hermes_python: str | None, clock: Clock, *, full: bool) -> None:
        self.home, self.clock, self.full = home, clock, full
        self.python = _Once(lambda: hermes_python or find_hermes_python(home))
        self.config = _Once(lambda: Config.read(home))
        self.receipt = _Once(lambda: HomeRecord.read(home))
        self.copy: _Once[Copy] = _Once(bridge.find_copy)
        self.runtime: _Once[Runtime] = _Once(bridge.find_runtime)

    @property
    def settings(self) -> Settings:
        config = self.config.or_none()
        return config.settings() if config else Settings.from_config({})

    @property
    def expects_upstream(self) -> bool:
        """Tell whether the config demands Magic Context, or install verified it."""
        if self.settings.backend != "auto":
            return self.settings.backend == "magic-context"
        if (receipt := self.receipt.or_none()) and receipt.backend:
            return receipt.backend == "magic-context"
        with suppress(Unavailable):
            return bridge.read_install_record().package_root is not None
        return False

    @property
    def chose_embedded(self) -> bool:
        """Tell whether install chose the embedded backend, and nothing has overruled it since."""
        record = self.receipt.or_none()
        return record is not None and record.backend == "embedded" and not self.expects_upstream

    def upstream_problem(self, id: str, reason: str, fix: str) -> CheckResult:
        if self.expects_upstream:
            return CheckResult(id, "FAIL", reason, fix or "Run `magic-hermes install`.")
        finding = f"{reason} Without Magic Context, Hermes runs on the embedded backend."
        if self.chose_embedded:
            return CheckResult(id, "INFO", finding)  # install said so, and how to upgrade
        return CheckResult(id, "WARN", finding, fix or "Run `magic-hermes install`.")


def find_hermes_python(home: Path) -> str:
    """Return the path of the Python that Hermes runs on."""
    if find_spec("hermes_cli"):
        return sys.executable
    for scripts in _script_folders(home):
        if (scripts / f"python{_EXE}").exists() and (scripts / f"hermes{_EXE}").exists():
            return str(scripts / f"python{_EXE}")
    raise SetupError(
        f"Hermes is neither in {sys.executable} nor where it is usually installed.",
        "Name its interpreter with --hermes-python.",
    )


def _script_folders(home: Path) -> Iterator[Path]:
    if launcher := shutil.which("hermes"):
        yield Path(launcher).resolve().parent
        with suppress(OSError), Path(launcher).open(errors="replace") as file:
            yield from map(Path, _IN_LAUNCHER.findall(file.read(2000)))
    for checkout in (hermes_root(home) / "hermes-agent", Path("/usr/local/lib/hermes-agent")):
        yield from (checkout / venv / _SCRIPTS for venv in ("venv", ".venv"))
