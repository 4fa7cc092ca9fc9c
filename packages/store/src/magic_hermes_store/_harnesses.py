"""Recognise the programs that load Magic Context, from their command line and environment."""

import re
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

from magic_hermes_bridge import Copy, Unavailable, find_copies, read_copy, sidecar_package_root

HolderKind = Literal["pi", "opencode", "hermes-sidecar", "unknown"]

_HOME = "USERPROFILE" if sys.platform == "win32" else "HOME"
_RUNTIMES = {"node", "bun", "deno"}
_PI_PROGRAMS = {"pi", "pi.cmd", "omp", "oh-my-pi"}
_PI_SCRIPTS = {"pi", "pi.js", "pi.mjs", "pi.cjs"}
_PI_PACKAGE_SCRIPT = re.compile(r"pi-coding-agent[/\\](.*[/\\])?cli\.[cm]?[jt]s$")
_COPY_SOURCES = {"pi": ("pi", "omp", "npm"), "opencode": ("opencode",)}


def upstream_takes_for_pi(argv: Sequence[str]) -> bool:
    """Apply upstream's rule for finding Pi, which also catches `node x.js pi-coding-agent/`."""
    command = " ".join(argv).lower()
    program, script = _names(command.split())
    if program in _RUNTIMES:
        return script in _PI_SCRIPTS or "pi-coding-agent" in command
    return program in _PI_PROGRAMS


def classify(argv: Sequence[str]) -> HolderKind:
    """Name the harness. This decides who may be signalled, so it is stricter than upstream."""
    if sidecar_package_root(argv):
        return "hermes-sidecar"
    operands = [word for word in argv if not word.startswith("-")]
    program, script = _names(operands)
    name = script if program in _RUNTIMES else program
    if name.lstrip(".") == "opencode":
        return "opencode"
    if name in _PI_PROGRAMS or (program in _RUNTIMES and name in _PI_SCRIPTS):
        return "pi"
    runs_pi_package = program in _RUNTIMES and script and _PI_PACKAGE_SCRIPT.search(operands[1])
    return "pi" if runs_pi_package else "unknown"


def stores_for(environment: Mapping[str, str]) -> set[Path]:
    """Return the stores that a harness with this environment may open, in any series."""
    folders = [environment.get("MAGIC_CONTEXT_STORAGE_DIR", "").strip()]
    if data := environment.get("XDG_DATA_HOME"):
        folders.append(f"{data}/cortexkit/magic-context")
    elif home := environment.get(_HOME):
        folders.append(f"{home}/.local/share/cortexkit/magic-context")
    return {Path(folder, "context.db").resolve() for folder in folders if folder}


def copy_run_by(
    kind: HolderKind, argv: Sequence[str], environment: Mapping[str, str]
) -> Copy | None:
    """Return the copy that a harness loads, or None if there is any doubt."""
    if root := sidecar_package_root(argv):
        try:
            return read_copy(root)
        except Unavailable:
            return None
    if kind not in _COPY_SOURCES or environment.get(_HOME) != str(Path.home()):
        return None
    copies = [copy for copy in find_copies() if copy.source in _COPY_SOURCES[kind]]
    return copies[0] if len({copy.version for copy in copies}) == 1 else None


def _names(words: Sequence[str]) -> tuple[str, str]:
    """Return the file names of the program and of its first argument."""
    first, second, *_ = (re.split(r"[/\\]", word)[-1].lower() for word in [*words[:2], "", ""])
    return first.removesuffix(".exe"), second
