"""Where upstream's files and ours live. Nothing here touches the disk."""

from __future__ import annotations

import os
from pathlib import Path

STORAGE_DIR_VARIABLE = "MAGIC_CONTEXT_STORAGE_DIR"
# Upstream's way to a store that no other harness shares. XDG_DATA_HOME switches it off.
PRIVATE_DATA_VARIABLE = "MAGIC_CONTEXT_TEST_DATA_DIR"
STORE_IN_DATA_HOME = Path("cortexkit/magic-context/context.db")


def xdg(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / default).absolute()


def data_root() -> Path:
    """Return the folder of our install record, certificates, and copies of upstream and Node."""
    return xdg("XDG_DATA_HOME", ".local/share") / "magic-hermes"


def npm_prefix() -> Path:
    """Return the `npm install --prefix` of our own copy of upstream."""
    return data_root() / "npm"


def peers_prefix() -> Path:
    """Return the `npm install --prefix` of the libraries that a copy leaves to Pi."""
    return data_root() / "peers"


def node_prefix() -> Path:
    """Return the folder in which `fetch_node` puts Node."""
    return data_root() / "node"


def user_config_path() -> Path:
    """Return the path of upstream's user settings, which Pi and OpenCode read too."""
    return xdg("XDG_CONFIG_HOME", ".config") / "cortexkit" / "magic-context.jsonc"
