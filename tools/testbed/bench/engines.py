"""The engines that can be compared, each as a way to set up a throwaway home."""

from __future__ import annotations

import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import magic_hermes_bridge as bridge

from ..home import HERMES_PYTHON, Home


class Engine(NamedTuple):
    name: str
    set_up: Callable[[Home], object]
    python: str = HERMES_PYTHON


BUILT_IN = Engine("built-in", lambda home: None)
EMBEDDED = Engine("embedded", lambda home: home.install("--backend", "embedded"))


def ours() -> list[Engine]:
    try:
        runtime = bridge.find_runtime()
    except bridge.Unavailable as error:
        print(f"Magic Context is left out. {error.reason}", file=sys.stderr)
        return [EMBEDDED]
    return [EMBEDDED, magic_context(runtime)]


def magic_context(runtime: bridge.Runtime) -> Engine:
    root, node = runtime.copy.root, runtime.node.path
    return Engine("magic-context", lambda home: home.use_magic_context(root, node))


def other(name: str, python: str, hermes_home: Path) -> Engine:
    return Engine(name, lambda home: home.adopt(hermes_home), python)
