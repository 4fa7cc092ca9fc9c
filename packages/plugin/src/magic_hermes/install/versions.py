"""Compare versions of Magic Context, and say how a newer one is adopted."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterable

from magic_hermes_bridge import Copy, failed_check, manifest

RELEASE_PIPELINE = (
    "upgrade magic-hermes to a release that has validated it"
    " (our release pipeline makes one for each Magic Context release)"
)


def order(version: str) -> tuple[int, ...]:
    """Return a sort key under which a pre-release comes before its release."""
    core, _, label = version.partition("+")[0].partition("-")
    return (*map(int, re.findall(r"\d+", core)[:3]), not label)


def is_newer(version: str) -> bool:
    """Tell whether a version is newer than the one that this release was validated with."""
    return order(version) > order(manifest().tested_version)


def newest_first(copies: Iterable[Copy]) -> list[Copy]:
    return sorted(copies, key=lambda copy: order(copy.version), reverse=True)


def named(*copies: Copy) -> str:
    return ", ".join(f"{copy.version} at {copy.root}" for copy in copies)


def adoption_path(copy: Copy | None = None) -> str:
    if copy is None:
        return "Run `magic-hermes install`, which fetches a version that can open it."
    if failure := failed_check(copy):
        return f"It {failure} To use it, {RELEASE_PIPELINE}."
    return (
        f"Run `magic-hermes certify --package-root {shlex.quote(str(copy.root))}`,"
        f" or {RELEASE_PIPELINE}; then run `magic-hermes install`."
    )


def lane_skew(store_lane: int, version: str, lane: int | None) -> str:
    return (
        f"shared-store lane skew: the store is on lane {store_lane}, and Magic Context"
        f" {version} supports lane {lane}. A newer copy has migrated it."
    )
