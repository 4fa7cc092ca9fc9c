"""Where a sidecar works: its store, its own files, and the environment that selects them."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ._copies import Copy, peer_variables, store_path
from ._errors import Unavailable
from ._files import make_private_directory
from ._paths import (
    PRIVATE_DATA_VARIABLE,
    STORAGE_DIR_VARIABLE,
    STORE_IN_DATA_HOME,
    data_root,
)

_LOG_VARIABLE = "MAGIC_CONTEXT_LOG_PATH"
_LOG_BYTES = 8 * 1024 * 1024
# The first makes upstream register nothing; the others are meant for the user's own programs.
_WITHHELD = ("MAGIC_CONTEXT_PI_SUBAGENT", "NODE_OPTIONS", "NODE_DEBUG")


class Site(NamedTuple):
    store: Path
    files: Path
    variables: tuple[tuple[str, str], ...] = ()  # An empty value unsets the variable.

    def environment(self) -> dict[str, str]:
        changes = {**dict.fromkeys(_WITHHELD, ""), "NODE_ENV": "production", **dict(self.variables)}
        merged = {**os.environ, **changes}
        kept = {name: value for name, value in merged.items() if value or name not in changes}
        return {**kept, _LOG_VARIABLE: kept.get(_LOG_VARIABLE) or str(self._prepared_log())}

    def _prepared_log(self) -> Path:
        """Prepare a private, rotated log. Upstream's own is unbounded and world-readable."""
        log = self.files / "logs" / "magic-context.log"
        with suppress(OSError):
            make_private_directory(log.parent)
            if log.exists() and log.stat().st_size > _LOG_BYTES:
                log.replace(log.with_suffix(".log.1"))
            log.touch(mode=0o600)
        return log


def shared_site(copy: Copy) -> Site:
    return Site(store_path(copy), data_root())


def site_of_store(copy: Copy, store: Path, files: Path) -> Site:
    """Point upstream at `store` by naming a folder above it, since it takes no file path."""
    store = store.absolute()
    if store.resolve() == store_path(copy).resolve():
        return Site(store_path(copy), files)
    variables = {PRIVATE_DATA_VARIABLE: "", STORAGE_DIR_VARIABLE: ""}
    if store.parts[-3:] == STORE_IN_DATA_HOME.parts:
        variables["XDG_DATA_HOME"] = str(store.parents[2])
    elif store.name == STORE_IN_DATA_HOME.name and copy.honours_storage_dir:
        variables[STORAGE_DIR_VARIABLE] = str(store.parent)
    else:
        raise Unavailable(
            f"Magic Context {copy.version} cannot be pointed at {store}.",
            f"Move the store to a path that ends in {STORE_IN_DATA_HOME}.",
        )
    return Site(store, files, tuple(variables.items()))


def throwaway_site(directory: Path, config: bytes | None) -> Site:
    """Make a home under `directory`, since even loading can rewrite upstream's config file."""
    home = make_private_directory(directory / "home")
    if config is not None:
        folder = make_private_directory(home / ".config" / "cortexkit")
        (folder / "magic-context.jsonc").write_bytes(config)
    unset = [name for name in os.environ if name.startswith(("XDG_", "MAGIC_CONTEXT_", "GIT_"))]
    variables = {**dict.fromkeys(unset, ""), **dict.fromkeys(("HOME", "USERPROFILE"), str(home))}
    variables |= dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(directory))
    variables |= {"APPDATA": str(home / "Roaming"), "LOCALAPPDATA": str(home / "Local")}
    variables |= {PRIVATE_DATA_VARIABLE: str(directory), **peer_variables()}
    return Site(directory / STORE_IN_DATA_HOME, directory, tuple(variables.items()))
