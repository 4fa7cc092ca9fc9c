"""Have the chosen copy open the shared store, which is the one step that cannot be taken back."""

from __future__ import annotations

import magic_hermes_bridge as bridge
from magic_hermes_bridge import BridgeError, Copy, Runtime, StoreRefused
from magic_hermes_store import StoreError, backup, store_lane

from ..profile.errors import SetupError
from .progress import Progress
from .versions import lane_skew, named

_FETCH = "Name no copy, so that install fetches one that can open it."


def open_shared_store(runtime: Runtime, progress: Progress, *, dry_run: bool) -> None:
    path = progress.fields["store"] = bridge.store_path(runtime.copy)
    try:
        _prepare(runtime.copy, progress, dry_run)
    except StoreError as error:
        raise SetupError(f"The shared store: {error}.", "Run `magic-hermes db status`.") from error
    if dry_run:
        progress.step(f"Would open the shared store at {path}")
        return
    try:
        with progress.working("Opening the shared store"):
            handshake = bridge.open_store(runtime)
    except BridgeError as error:
        raise SetupError(error.reason, _fix(error)) from error
    progress.step(f"The sidecar opened the shared store at {path}")
    if not handshake.edits_matched:
        progress.warn("This copy lacks a function that we rely on. Run `magic-hermes doctor`.")


def _prepare(copy: Copy, progress: Progress, dry_run: bool) -> None:
    path = bridge.store_path(copy)
    lane = store_lane(path) if path.exists() else 0
    if copy.lane is not None and lane > copy.lane:
        raise SetupError(lane_skew(lane, copy.version, copy.lane), _FETCH)
    if lane == copy.lane:
        return
    if older := [each for each in bridge.find_copies() if (each.lane or 0) < (copy.lane or 0)]:
        progress.warn(
            f"On lane {copy.lane}, the shared store locks out these older copies until they are"
            f" updated: {named(*older)}."
        )
    move = f"from lane {lane} to {copy.lane or 'the lane of this copy'}"
    if lane and dry_run:
        progress.step(f"Would back the shared store up, and migrate it {move}")
    elif lane:
        with progress.working(f"Backing the shared store up, before it moves {move}"):
            kept = progress.fields["store_backup"] = backup(path).path
        progress.step(f"Backed the shared store up to {kept}")


def _fix(error: BridgeError) -> str:
    """Return advice that still holds after the rollback, which unbinds the copy."""
    if isinstance(error, StoreRefused) and error.kind == "migration_guard":
        return "Close them, and run `magic-hermes install` again."
    if isinstance(error, bridge.UpstreamMissing):
        return "Repair or remove that copy, or pass --backend embedded."
    return error.fix
