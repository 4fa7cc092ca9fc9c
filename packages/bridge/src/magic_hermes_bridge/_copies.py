"""Find the copies of upstream on this machine, and read facts from them without running them."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

from ._errors import UpstreamMissing
from ._files import read_object
from ._manifest import manifest
from ._paths import (
    PRIVATE_DATA_VARIABLE,
    STORAGE_DIR_VARIABLE,
    STORE_IN_DATA_HOME,
    npm_prefix,
    peers_prefix,
    xdg,
)
from ._record import read_install_record

ROOT_VARIABLE = "MAGIC_CONTEXT_PACKAGE_ROOT"
_PEERS_VARIABLE = "_MAGIC_HERMES_PEER_ROOTS"
_PI = "@earendil-works/pi-coding-agent"
_PI_MODULE = re.compile(r"@(earendil-works|oh-my-pi|mariozechner)/pi-[\w-]+")  # as in loader.mjs
_INSTALL = "Run `magic-hermes install`."


@dataclass(frozen=True)
class Copy:
    """One installed copy of Magic Context.

    `source` is where it was found: `environment`, `install`, `magic-hermes`, `pi`, `omp`, `npm`,
    `opencode` or `given`.
    """

    root: Path
    version: str
    source: str = "given"

    @property
    def series(self) -> str:
        return ".".join(self.version.split(".")[:2])

    @cached_property
    def lane(self) -> int | None:
        """Return the newest store schema that this copy supports, and migrates the store to."""
        found = self._search(rb"LATEST_SUPPORTED_VERSION\d* ?= ?(\d+)")
        return int(found[1]) if found else None

    @cached_property
    def honours_storage_dir(self) -> bool:
        """Tell whether this copy reads MAGIC_CONTEXT_STORAGE_DIR. Series up to 0.38 do not."""
        return self._search(STORAGE_DIR_VARIABLE.encode()) is not None

    @cached_property
    def fingerprint(self) -> str:
        """Return a digest of the copy's code, since two builds can share a version number."""
        import hashlib  # Costs milliseconds to import, and most starts never get here.

        digest = hashlib.sha256()
        for path in [self.root / "package.json", *self._scripts()]:
            digest.update(path.relative_to(self.root).as_posix().encode() + b"\0")
            digest.update(hashlib.sha256(path.read_bytes()).digest())
        return digest.hexdigest()

    def missing_peers(self) -> dict[str, str]:
        """Map each library that it leaves to Pi, and that is not here, to the versions it takes."""
        peers = read_object(self.root / "package.json").get("peerDependencies") or {}
        folders = [self.root, *self.root.parents, *peer_roots()]
        return {
            name: versions
            for name, versions in peers.items()
            if not _PI_MODULE.fullmatch(name)
            and not any((folder / "node_modules" / name).is_dir() for folder in folders)
        }

    def _stamp(self) -> tuple[object, ...]:
        files = ((path, path.stat()) for path in [self.root / "package.json", *self._scripts()])
        return tuple((path, facts.st_size, facts.st_ctime_ns) for path, facts in files)

    def _scripts(self) -> list[Path]:
        return sorted(path for path in (self.root / "dist").rglob("*.*js") if path.is_file())

    def _search(self, pattern: bytes) -> re.Match[bytes] | None:
        matches = (re.search(pattern, path.read_bytes()) for path in self._scripts())
        return next(filter(None, matches), None)


def read_copy(root: str | os.PathLike[str], source: str = "given") -> Copy:
    """Return the copy at `root`, or raise `UpstreamMissing` with what is wrong with it."""
    root = Path(root).expanduser().resolve()
    try:
        copy = Copy(root, _checked_version(root), source)
        return _interned(copy, copy._stamp())
    except (OSError, ValueError) as error:
        cause = "it has no package.json" if isinstance(error, FileNotFoundError) else error
        fix = f"Correct or unset {ROOT_VARIABLE}." if source == "environment" else _INSTALL
        raise UpstreamMissing(f"{root} is not a copy of Magic Context: {cause}.", fix) from error


@lru_cache(maxsize=32)
def _interned(copy: Copy, stamp: tuple[object, ...]) -> Copy:
    """Return one object while a copy's files are unchanged, so that its code is read once."""
    return copy


def find_copies() -> list[Copy]:
    """List every usable copy, in order of precedence."""
    copies: dict[Path, Copy] = {}
    for source, root in _candidates():
        with suppress(UpstreamMissing):
            copy = read_copy(root, source)
            copies.setdefault(copy.root, copy)
    return list(copies.values())


def first_copy() -> Copy:
    """Return the first copy by precedence. A bad one that the environment names is an error."""
    for source, root in _candidates():
        try:
            return read_copy(root, source)
        except UpstreamMissing:
            if source == "environment":
                raise
    raise UpstreamMissing(f"Magic Context ({manifest().package}) is not installed.", _INSTALL)


def _checked_version(root: Path) -> str:
    package = read_object(root / "package.json")
    if package.get("name") != manifest().package:
        raise ValueError(f"its package is {package.get('name')!r}")
    version = package.get("version")
    if not isinstance(version, str) or not re.match(r"\d+\.\d+\.\d+", version):
        raise ValueError(f"its version is {version!r}")
    if not (root / "dist" / "index.js").is_file():
        raise ValueError("it has no dist/index.js")
    return version


def _candidates() -> Iterator[tuple[str, Path]]:
    if named := os.environ.get(ROOT_VARIABLE):
        yield "environment", Path(named)
    if bound := read_install_record().package_root:
        yield "install", bound
    for source, prefix in _npm_prefixes():
        yield source, prefix / "node_modules" / manifest().package


def _npm_prefixes() -> Iterator[tuple[str, Path]]:
    home = Path.home()
    yield "magic-hermes", npm_prefix()
    if agent := os.environ.get("PI_CODING_AGENT_DIR"):
        yield "pi", Path(agent) / "npm"
    yield "pi", home / ".pi/agent/npm"
    yield from (("pi", prefix) for prefix in sorted(home.glob(".pi/*/npm")))
    yield from (("omp", home / name) for name in (".omo/npm", ".omp/plugins"))
    yield from (("pi", home / name) for name in (".pi/npm", ".pi/agent"))
    # An older Pi installs its packages globally, beside the npm on PATH.
    yield from (("npm", prefix) for prefix in global_npm_prefixes())
    cache = xdg("XDG_CACHE_HOME", ".cache") / "opencode"
    per_package = sorted(cache.glob(f"packages/{manifest().package}*"))
    for prefix in (xdg("XDG_CONFIG_HOME", ".config") / "opencode", cache, *per_package):
        yield "opencode", prefix


def global_npm_prefixes() -> list[Path]:
    """List the folders in which `npm install --global` may have made a node_modules."""
    entries = map(Path, search_path())
    return list(entries) if sys.platform == "win32" else [path.parent / "lib" for path in entries]


def peer_roots() -> list[Path]:
    """List the folders from which a sidecar resolves the libraries that a copy leaves to Pi."""
    if lent := os.environ.get(_PEERS_VARIABLE):
        return list(map(Path, lent.split(os.pathsep)))
    pis = (prefix / "node_modules" / _PI for prefix in global_npm_prefixes())
    return [peers_prefix(), npm_prefix(), *pis]


def peer_variables() -> dict[str, str]:
    """Return the variables with which a process in a throwaway home finds those libraries."""
    return {_PEERS_VARIABLE: os.pathsep.join(map(str, peer_roots()))}


def search_path() -> list[str]:
    """Return PATH's absolute entries. A project could supply code through a relative one."""
    return [entry for entry in os.get_exec_path() if Path(entry).is_absolute()]


def store_path(copy: Copy | None = None) -> Path:
    """Return the store that `copy` opens or, without a copy, that current series open."""
    private = os.environ.get(PRIVATE_DATA_VARIABLE)
    if private and not os.environ.get("XDG_DATA_HOME"):
        return Path(private).absolute() / STORE_IN_DATA_HOME
    chosen = os.environ.get(STORAGE_DIR_VARIABLE, "").strip()
    if chosen and (copy is None or copy.honours_storage_dir):
        return Path(chosen) / "context.db"
    return xdg("XDG_DATA_HOME", ".local/share") / STORE_IN_DATA_HOME
