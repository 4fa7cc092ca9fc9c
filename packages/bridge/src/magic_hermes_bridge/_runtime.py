"""Decide whether Magic Context can run here, and with which copy and which Node."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ._copies import ROOT_VARIABLE, Copy, find_copies, first_copy, read_copy
from ._errors import StoreUnusable, UnsupportedVersion
from ._files import read_cache
from ._manifest import manifest
from ._node import Node, find_node
from ._paths import data_root
from ._store import current_lane, require_wal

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
    if package_root is None:
        _require_store(copy)
    if not _is_accepted(copy):
        raise _refusal(copy)
    return Runtime(find_node(), copy)


def find_copy() -> Copy:
    """Return the copy to run: the first one, unless it cannot be used and another can.

    A copy that the environment names is never passed over.
    """
    first = first_copy()
    if first.source == "environment" or (_is_accepted(first) and _opens_store(first)):
        return first
    # The lowest lane locks the fewest other programs out of the store.
    usable = (copy for copy in find_copies() if _is_accepted(copy) and _opens_store(copy))
    return min(usable, key=lambda copy: copy.lane or 0, default=first)


def uncertified_copies() -> list[Copy]:
    """List the copies that could open the shared store, but need a certificate to be run."""
    copies = [first_copy()] if os.environ.get(ROOT_VARIABLE) else find_copies()
    return [copy for copy in copies if not _is_accepted(copy) and _opens_store(copy)]


def certificate_path(copy: Copy) -> Path:
    return data_root() / "certified" / f"{copy.fingerprint}.json"


def is_certified(copy: Copy) -> bool:
    """Tell whether `certify` passed on exactly this code."""
    certificate = read_cache(certificate_path(copy))
    return certificate.get("format") == CERTIFICATE_FORMAT and certificate.get("passed") is True


def failed_check(copy: Copy) -> str:
    """Say where `certify` failed on exactly this code, or return an empty string."""
    match read_cache(certificate_path(copy)):
        case {"passed": False, "checks": [*_, {"name": name, "problem": problem}]}:
            return f"failed certification at `{name}`: {problem}"
    return ""


def _is_accepted(copy: Copy) -> bool:
    return copy.series in manifest().accepted_series or is_certified(copy)


def _opens_store(copy: Copy) -> bool:
    lane = current_lane(copy)
    return not lane or copy.lane is None or copy.lane >= lane


def _require_store(copy: Copy) -> None:
    require_wal()
    if _opens_store(copy):
        return
    reason = (
        f"A newer Magic Context has moved the shared store to lane {current_lane(copy)}, and"
        f" {copy.version} at {copy.root} supports lane {copy.lane}."
    )
    if copy.source == "environment":
        raise StoreUnusable(reason, f"Unset {ROOT_VARIABLE}, or name a newer copy in it.")
    if newer := uncertified_copies():
        refusal = _refusal(newer[0])
        raise StoreUnusable(f"{reason} {refusal.reason}", refusal.fix)
    raise StoreUnusable(reason, "Run `magic-hermes install`, which fetches one that can open it.")


def _refusal(copy: Copy) -> UnsupportedVersion:
    named = f"Magic Context {copy.version} at {copy.root}"
    if failure := failed_check(copy):
        fix = "Run `magic-hermes install`, which looks for a version that works."
        return UnsupportedVersion(f"{named} {failure}", fix)
    return UnsupportedVersion(
        f"{named} has not been tested on this machine yet.",
        "Hermes tests it in the background, and uses it if it passes;"
        " `magic-hermes certify --package-root` with that path tests it now.",
    )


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
