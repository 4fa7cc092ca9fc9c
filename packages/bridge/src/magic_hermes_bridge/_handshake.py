"""Load upstream once, outside any conversation, to open a store or to learn what it offers."""

from __future__ import annotations

import hashlib
import os
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from ._copies import store_path
from ._environment import Site, site_of_store, throwaway_site
from ._files import Json, make_private_directory, read_cache, write_object
from ._paths import data_root, user_config_path
from ._peer import Deadline
from ._runtime import Runtime
from ._sidecar import Sidecar
from ._types import Command, Handshake, ToolSchema
from ._wire import handshake_from_wire

_CACHE_FORMAT = "3"
_PROJECT_CONFIG = Path(".cortexkit/magic-context.jsonc")


def open_store(
    runtime: Runtime, *, store: str | os.PathLike[str] | None = None, timeout: float = 600
) -> Handshake:
    """Have upstream open the shared store, or `store`, which creates or migrates it.

    Raises `StoreRefused` if upstream will not, and `Unavailable` if it cannot be pointed at
    `store`. The sidecar has exited by the time this returns.
    """
    with TemporaryDirectory(prefix="magic-hermes-") as files:
        site = site_of_store(runtime.copy, Path(store or store_path(runtime.copy)), Path(files))
        # Home has no identity, so upstream records no project for this visit.
        return handshake_from_wire(_hello(runtime, Path.home(), site, timeout), site.store)


def tool_schemas(
    runtime: Runtime, project: str | os.PathLike[str] | None = None, *, timeout: float = 60
) -> tuple[ToolSchema, ...]:
    """List the `ctx_*` tools of a session in `project`, without opening the shared store."""
    return _surface(runtime, project, timeout).tools


def list_commands(
    runtime: Runtime, project: str | os.PathLike[str] | None = None, *, timeout: float = 60
) -> tuple[Command, ...]:
    """List upstream's slash commands. They are cached together with `tool_schemas`."""
    return _surface(runtime, project, timeout).commands


def _surface(runtime: Runtime, project: str | os.PathLike[str] | None, timeout: float) -> Handshake:
    """Return what the copy registers. The cache is keyed by its code and its settings."""
    user = _config_at(user_config_path())
    local = _config_at(Path(project) / _PROJECT_CONFIG) if project else None
    key = repr((_CACHE_FORMAT, runtime.copy.fingerprint, user, local))
    path = data_root() / "cache" / f"surface-{hashlib.sha256(key.encode()).hexdigest()}.json"
    with suppress(KeyError, TypeError):
        return handshake_from_wire(read_cache(path), store_path(runtime.copy))
    hello = _hello_on_throwaway(runtime, user, local, timeout)
    with suppress(OSError):
        write_object(path, hello)
    return handshake_from_wire(hello, store_path(runtime.copy))


def _config_at(path: Path) -> bytes | None:
    for candidate in (path, path.with_suffix(".json")):
        with suppress(OSError):
            return candidate.read_bytes()
    return None


def _hello_on_throwaway(
    runtime: Runtime, user: bytes | None, local: bytes | None, timeout: float
) -> Json:
    with TemporaryDirectory(prefix="magic-hermes-") as directory:
        project = Path(directory, "project")
        make_private_directory((project / _PROJECT_CONFIG).parent)
        if local is not None:
            (project / _PROJECT_CONFIG).write_bytes(local)
        return _hello(runtime, project, throwaway_site(Path(directory), user), timeout)


def _hello(runtime: Runtime, project: Path, site: Site, timeout: float) -> Json:
    sidecar = Sidecar(runtime, project, site)
    try:
        hello: Json = sidecar.hello.result(Deadline(timeout))
    except BaseException:
        sidecar.process.stop(grace=1)
        raise
    sidecar.stop()
    return hello
