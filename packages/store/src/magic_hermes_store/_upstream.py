"""Aim Magic Context at one store, and have it open that store once."""

from dataclasses import dataclass
from pathlib import Path

import magic_hermes_bridge as bridge
from magic_hermes_bridge import BridgeError, Copy, Runtime, StoreRefused, UpstreamDisabled

from ._errors import StoreError


def required_copy() -> tuple[Copy, int]:
    """The installed copy and its lane."""
    try:
        copy = bridge.find_copy()
    except BridgeError as error:
        raise StoreError("upstream", str(error)) from error
    if copy.lane is None:
        raise StoreError("upstream", f"the copy at {copy.root} does not say which lane it supports")
    return copy, copy.lane


@dataclass(frozen=True)
class Upstream:
    runtime: Runtime
    lane: int
    store: Path

    @classmethod
    def aimed_at(cls, store: Path, copy: Copy, lane: int) -> "Upstream":
        """Fail now, before anything is backed up or signalled, if no attempt could succeed."""
        reachable = _reachable_name(store, copy)
        try:
            return cls(bridge.find_runtime(copy.root), lane, reachable)
        except BridgeError as error:
            raise StoreError("upstream", str(error)) from error

    def open_store(self) -> StoreRefused | None:
        """Open, and so migrate, the store. A refusal that may pass is returned, not raised."""
        try:
            # Looked up here, so that the other commands do not import the sidecar's machinery.
            bridge.open_store(self.runtime, store=self.store)
        except UpstreamDisabled:
            pass  # It migrates before it reads `enabled`. The caller checks the lane.
        except StoreRefused as refusal:
            if refusal.kind == "schema_fence":
                raise StoreError("ahead", str(refusal)) from refusal
            return refusal
        except BridgeError as error:
            raise StoreError("upstream", str(error)) from error
        return None


def _reachable_name(store: Path, copy: Copy) -> Path:
    """A name for `store` that `copy` can be given: it takes a folder, never a file."""
    shared = bridge.store_path(copy)
    if shared.resolve() == store.resolve():
        return shared
    layout = "context.db" if copy.honours_storage_dir else "cortexkit/magic-context/context.db"
    for name in (store.resolve(), store):
        if name.match(layout):
            return name
    raise StoreError(
        "unreachable",
        f"Magic Context {copy.version} cannot be pointed at {store}: it only opens DIR/{layout}",
    )
