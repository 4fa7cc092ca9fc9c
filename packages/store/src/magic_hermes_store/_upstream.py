"""Aim Magic Context at one store, and have it open that store once."""

import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import magic_hermes_bridge as bridge
from magic_hermes_bridge import BridgeError, Copy, Runtime, StoreRefused, UpstreamDisabled

from ._backup import copy_pages
from ._errors import StoreError
from ._package import CopyLocator
from ._restore import exclusive, overwrite
from ._store import store_lane

_LAYOUT = "cortexkit/magic-context/context.db"


@dataclass(frozen=True)
class Upstream:
    package: CopyLocator
    runtime: Runtime
    store: Path

    def open_store(self) -> StoreRefused | None:
        """Open, and so migrate, the store. A refusal that may pass is returned, not raised."""
        name = _reachable_name(self.store, self.package.copy)
        return self._open(name) if name else self._open_a_copy()

    def _open_a_copy(self) -> StoreRefused | None:
        """Migrate a copy of the store and put it back, keeping the store locked meanwhile."""
        beside = self.store.resolve().parent  # a temporary folder may be too small for it
        with exclusive(self.store) as store, TemporaryDirectory(".partial", ".", beside) as folder:
            staged = Path(folder, _LAYOUT)
            staged.parent.mkdir(parents=True)
            with closing(sqlite3.connect(staged)) as copy:
                copy_pages(store, copy)
            refusal = self._open(staged)
            if store_lane(staged) == self.package.lane:
                overwrite(store, staged)
            return refusal

    def _open(self, name: Path) -> StoreRefused | None:
        try:
            # Looked up here, so that the other commands do not import the sidecar's machinery.
            bridge.open_store(self.runtime, store=name)
        except UpstreamDisabled:
            pass  # It migrates before it reads `enabled`. The caller checks the lane.
        except StoreRefused as refusal:
            if refusal.kind == "schema_fence":
                problem = f"{refusal.reason.rstrip('.')}; {self.package.ahead_fix}"
                raise StoreError("ahead", problem) from refusal
            return refusal
        except BridgeError as error:
            raise self.package.explain(error) from error
        return None


def _reachable_name(store: Path, copy: Copy) -> Path | None:
    """Return a path to `store` that `copy` can be pointed at, if there is one."""
    shared = bridge.store_path(copy)
    if shared.resolve() == store.resolve():
        return shared
    layout = "context.db" if copy.honours_storage_dir else _LAYOUT
    return next((name for name in (store.resolve(), store) if name.match(layout)), None)
