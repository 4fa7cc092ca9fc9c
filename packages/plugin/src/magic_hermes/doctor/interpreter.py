"""Find the Python that Hermes runs on."""

from __future__ import annotations

import os
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from ..profile.errors import SetupError
from ..profile.home import hermes_root

# A console script's interpreter, or the console script that a wrapper script starts.
_IN_LAUNCHER = re.compile(r"(/[^\n\"']*/bin)/(?:python[\d.]*|hermes)\b")
_SCRIPTS, _EXE = ("Scripts", ".exe") if os.name == "nt" else ("bin", "")


def find_hermes_python(home: Path) -> str:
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
