"""Decide whether Magic Context can run here, and with which copy and which Node."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ._copies import Copy, find_copy, read_copy
from ._errors import UnsupportedVersion
from ._files import read_cache
from ._manifest import manifest
from ._node import Node, find_node
from ._paths import data_root

CERTIFICATE_FORMAT = 1
# Upstream takes a process for Pi, and will not migrate under it, by words in its command line.
# The root is percent-encoded so that a folder named after Pi cannot put them there.
_SIDECAR_FLAG = "--magic-hermes-sidecar="
_HOST_SCRIPT = Path(__file__).with_name("host") / "main.mjs"


class Runtime(NamedTuple):
    """A copy of Magic Context and the Node that runs it."""

    node: Node
    copy: Copy


def find_runtime(package_root: str | os.PathLike[str] | None = None) -> Runtime:
    """Return what a sidecar would run, or raise `Unavailable`. This writes nothing."""
    copy = find_copy() if package_root is None else read_copy(package_root)
    accepted = manifest().accepted_series
    if copy.series not in accepted and not is_certified(copy):
        raise UnsupportedVersion(
            f"Magic Context {copy.version} at {copy.root} is outside the series that this"
            f" release has run ({', '.join(accepted)}).",
            "Run `magic-hermes certify` to test it on a throwaway store and accept it.",
        )
    return Runtime(find_node(), copy)


def certificate_path(copy: Copy) -> Path:
    return data_root() / "certified" / f"{copy.fingerprint}.json"


def is_certified(copy: Copy) -> bool:
    """Tell whether `certify` passed on exactly this code."""
    certificate = read_cache(certificate_path(copy))
    return certificate.get("format") == CERTIFICATE_FORMAT and certificate.get("passed") is True


def sidecar_command(runtime: Runtime) -> list[str]:
    from urllib.parse import quote

    root = quote(os.fsencode(runtime.copy.root), safe="/@").replace("-", "%2D")
    # A small young generation keeps a long render from holding on to hundreds of megabytes.
    options = ["--no-warnings", "--max-semi-space-size=8"]
    return [str(runtime.node.path), *options, str(_HOST_SCRIPT), _SIDECAR_FLAG + root]


def sidecar_package_root(argv: Sequence[str]) -> Path | None:
    """Return the copy that one of our sidecars runs, or None for any other command line."""
    from urllib.parse import unquote_to_bytes

    if len(argv) < 3 or not argv[-1].startswith(_SIDECAR_FLAG) or not argv[-2].endswith("main.mjs"):
        return None
    return Path(os.fsdecode(unquote_to_bytes(argv[-1].removeprefix(_SIDECAR_FLAG))))
