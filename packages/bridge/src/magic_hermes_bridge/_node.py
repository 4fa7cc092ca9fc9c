"""Find a Node that is new enough, or fetch one."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ._copies import search_path
from ._errors import NodeMissing
from ._files import make_private_directory
from ._paths import node_prefix
from ._record import read_install_record

MINIMUM_NODE = 24
NODE_VARIABLE = "MAGIC_HERMES_NODE"
_VERSION_SECONDS = 15
_FIX = (
    f"Install Node {MINIMUM_NODE} or newer, name it in {NODE_VARIABLE},"
    " or run `magic-hermes install --with-node`."
)
# A service's PATH rarely lists these. Each is a variable, its default, and a pattern below it.
_POSIX_MANAGERS = (
    ("NVM_DIR", "~/.nvm", "versions/node/*/bin/node"),
    ("FNM_DIR", "~/.local/share/fnm", "node-versions/*/installation/bin/node"),
    ("", "~/Library/Application Support/fnm", "node-versions/*/installation/bin/node"),
    ("VOLTA_HOME", "~/.volta", "tools/image/node/*/bin/node"),
    ("MISE_DATA_DIR", "~/.local/share/mise", "installs/node/*/bin/node"),
    ("ASDF_DATA_DIR", "~/.asdf", "installs/nodejs/*/bin/node"),
    ("NODENV_ROOT", "~/.nodenv", "versions/*/bin/node"),
    ("HOMEBREW_PREFIX", "/opt/homebrew", "opt/node*/bin/node"),
    ("N_PREFIX", "/usr/local", "bin/node"),
    ("", "/usr", "bin/node"),
)
_WINDOWS_MANAGERS = (
    ("NVM_HOME", "~/AppData/Local/nvm", "v*/node.exe"),
    ("FNM_DIR", "~/AppData/Roaming/fnm", "node-versions/*/installation/node.exe"),
    ("VOLTA_HOME", "~/AppData/Local/Volta", "tools/image/node/*/node.exe"),
    ("MISE_DATA_DIR", "~/AppData/Local/mise", "installs/node/*/node.exe"),
    ("SCOOP", "~/scoop", "apps/nodejs*/current/node.exe"),
    ("ProgramFiles", "C:/Program Files", "nodejs/node.exe"),
)

_versions: dict[tuple[Path, int], str] = {}


class Node(NamedTuple):
    path: Path
    version: str

    @property
    def major(self) -> int:
        return int(self.version.partition(".")[0])


def find_node() -> Node:
    """Return the Node that the environment names, or else the first that is new enough."""
    if named := os.environ.get(NODE_VARIABLE):
        return _named_node(named)
    too_old, unanswered = [], []
    for path in dict.fromkeys(_candidates()):
        try:
            node = _probe(path)
        except NodeMissing as error:
            unanswered.append(error)
            continue
        if node and node.major >= MINIMUM_NODE:
            return node
        if node:
            too_old.append(f"{node.version} at {node.path}")
    if unanswered:
        raise unanswered[0]
    found = f"only {', '.join(too_old)}" if too_old else "none"
    raise NodeMissing(f"Magic Context needs Node {MINIMUM_NODE} or newer; found {found}.", _FIX)


def fetch_node(prefix: Path | None = None, *, timeout: float = 900) -> Node:
    """Install conda-forge's Node into `prefix` (ours by default), unless it is already there."""
    prefix = (prefix or node_prefix()).absolute()
    executable = node_in(prefix)
    with suppress(NodeMissing):
        if (node := _probe(executable)) and node.major >= MINIMUM_NODE:
            return node
    make_private_directory(prefix.parent)
    _install(prefix, timeout)
    if (node := _probe(executable)) and node.major >= MINIMUM_NODE:
        return node
    raise NodeMissing(f"The Node that was fetched into {prefix} does not run.", _FIX)


def node_in(prefix: Path) -> Path:
    """Return the path at which conda puts the executable."""
    return prefix / ("node.exe" if sys.platform == "win32" else "bin/node")


def _install(prefix: Path, timeout: float) -> None:
    installer = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
    if installer is None:
        raise NodeMissing(
            "Fetching Node needs micromamba, mamba or conda on PATH.",
            f"Install one of them, or Node {MINIMUM_NODE} itself.",
        )
    action = "install" if (prefix / "conda-meta").is_dir() else "create"
    command = [installer, action, "--yes", "--quiet", "--prefix", str(prefix)]
    command += ["--override-channels", "--channel", "conda-forge", f"nodejs={MINIMUM_NODE}"]
    try:
        done = _run(command, timeout)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise NodeMissing(f"Node could not be fetched: {error}.", _FIX) from error
    if done.returncode:
        said = " ".join((done.stderr or done.stdout).split())[-400:]
        raise NodeMissing(f"{Path(installer).name} could not fetch Node: {said}", _FIX)


def _named_node(named: str) -> Node:
    node = _probe(Path(shutil.which(named) or named).expanduser().absolute())
    if node and node.major >= MINIMUM_NODE:
        return node
    problem = f"is Node {node.version}" if node else "does not run as Node"
    raise NodeMissing(
        f"{NODE_VARIABLE} names {named}, which {problem}.",
        f"Point it at Node {MINIMUM_NODE} or newer, or unset it.",
    )


def _candidates() -> Iterator[Path]:
    if recorded := read_install_record().node:
        yield recorded
    yield node_in(node_prefix())
    on_windows = sys.platform == "win32"
    yield from (Path(entry) / ("node.exe" if on_windows else "node") for entry in search_path())
    for variable, default, pattern in _WINDOWS_MANAGERS if on_windows else _POSIX_MANAGERS:
        root = Path(os.environ.get(variable) or default).expanduser()
        yield from sorted(root.glob(pattern), key=_numbers_in, reverse=True)


def _numbers_in(path: Path) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", str(path))]


def _probe(path: Path) -> Node | None:
    """Return the Node at `path`, or None if it is not one. Raise if it answers too slowly."""
    try:
        build = (path, path.stat().st_mtime_ns)
        if build not in _versions:
            shown = _run([str(path), "--version"], _VERSION_SECONDS).stdout
            if not (version := re.match(r"v(\d+\.\d+\.\d+)", shown)):
                return None
            _versions[build] = version[1]
    except OSError:
        return None
    except subprocess.TimeoutExpired as error:
        raise NodeMissing(
            f"`{path} --version` did not answer within {_VERSION_SECONDS} s.",
            f"Try again when the machine is less busy, or name another Node in {NODE_VARIABLE}.",
        ) from error
    return Node(path, _versions[build])


def _run(command: list[str], timeout: float) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", timeout=timeout
    )
