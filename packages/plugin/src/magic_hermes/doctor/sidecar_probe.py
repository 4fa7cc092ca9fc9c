"""Boot a sidecar once and print its handshake.

Loading Magic Context can move and rewrite its config files, so it gets a copy in a home of its
own. That takes another environment, and so another process than the one that runs the checks.
"""

from __future__ import annotations

import json
import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import magic_hermes_bridge as bridge
from magic_hermes_bridge import BridgeError, Copy, Node, Runtime, SidecarTimeout

_LAYOUT = "cortexkit/magic-context/context.db"


def _can_open(copy: Copy, store: Path) -> bool:
    return store.match("context.db" if copy.honours_storage_dir else _LAYOUT)


def _move_home(home: Path, *, private_store: bool) -> None:
    config = bridge.user_config_path()
    os.environ.update(bridge.peer_variables())
    for name in list(os.environ):
        if name.startswith(("XDG_", "MAGIC_CONTEXT_", "PI_", "OPENCODE_")):
            del os.environ[name]
    os.environ.update(dict.fromkeys(("HOME", "USERPROFILE", "TMPDIR", "TEMP", "TMP"), str(home)))
    if private_store:  # Or any Pi on this machine would block its creation.
        os.environ["MAGIC_CONTEXT_TEST_DATA_DIR"] = str(home)
    folder = bridge.user_config_path().parent
    folder.mkdir(parents=True)
    for source in (config, config.with_suffix(".json")):
        with suppress(OSError):
            shutil.copyfile(source, folder / source.name)


def _visit(home: Path, runtime: Runtime, store: Path | None, seconds: float) -> dict[str, Any]:
    store = store if store and _can_open(runtime.copy, store) else None
    _move_home(home, private_store=store is None)
    try:
        handshake = bridge.open_store(runtime, store=store, timeout=seconds)
    except SidecarTimeout:
        return {"timed_out": True}
    except BridgeError as error:
        return {"reason": error.reason, "fix": error.fix}
    return {
        "on_real_store": store is not None,
        "dreamer": handshake.dreamer,
        "tools": [tool.name for tool in handshake.tools],
        "commands": [command.name for command in handshake.commands],
        "unmatched_edits": handshake.missing_functions,
    }


def main(home: str, node: str, version: str, root: str, store: str, seconds: str) -> None:
    runtime = Runtime(Node(Path(node), version), bridge.read_copy(root))
    print(json.dumps(_visit(Path(home), runtime, Path(store) if store else None, float(seconds))))


if __name__ == "__main__":
    main(*sys.argv[1:])
