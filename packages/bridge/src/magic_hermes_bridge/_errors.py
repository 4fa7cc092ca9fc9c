"""Everything the bridge raises, named for what the caller can do about it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple


class BridgeError(Exception):
    """Tells the user what is wrong, in `reason`, and what to do about it, in `fix`."""

    def __init__(self, reason: str, fix: str = "") -> None:
        super().__init__(f"{reason} {fix}".strip())
        self.reason = reason
        self.fix = fix


class Unavailable(BridgeError):
    """Magic Context cannot run on this machine as it is set up."""


class NodeMissing(Unavailable):
    """There is no Node that is new enough."""


class UpstreamMissing(Unavailable):
    """There is no usable copy of Magic Context."""


class UnsupportedVersion(Unavailable):
    """The copy belongs to a series that we have not run, and has not been certified."""


class StoreUnusable(Unavailable):
    """The shared store is ahead of every copy here, or on a file system that cannot hold it."""


class UpstreamDisabled(Unavailable):
    """The copy loaded and registered nothing, as `enabled: false` asks."""


class Blocker(NamedTuple):
    """A process that upstream will not migrate the store under."""

    pid: int
    kind: str


class StoreRefused(BridgeError):
    """Upstream would not open the shared store.

    `kind` is `schema_fence` (the store is ahead of the copy), `migration_guard` (it is behind,
    and `blockers` still use it), `locked` or `storage_failure`.
    """

    def __init__(
        self,
        reason: str,
        fix: str = "",
        *,
        kind: str,
        store_lane: int | None = None,
        package_lane: int | None = None,
        blockers: Sequence[Blocker] = (),
    ) -> None:
        super().__init__(reason, fix)
        self.kind = kind
        self.store_lane = store_lane
        self.package_lane = package_lane
        self.blockers = tuple(blockers)


class SidecarError(BridgeError):
    """The sidecar gave no answer. The call may or may not have taken effect."""


class SidecarTimeout(SidecarError):
    """The call's deadline passed."""


class Interrupted(SidecarError):
    """The caller's user ended the wait, and the call was cancelled."""


class StoreChanged(SidecarError):
    """The store was deleted, replaced or migrated under the sidecar, which has therefore gone."""


class FrameTooLarge(BridgeError):
    """One message is larger than the pipe carries. Nothing was sent."""


class UpstreamError(BridgeError):
    """Upstream answered with a failure."""


class HistoryRewound(BridgeError):
    """The branch lacks history that upstream has summarised, dropped or indexed.

    Upstream cannot take that back, so the conversation goes on in `Session.fork`.
    """


class SessionLeased(BridgeError):
    """Another process, perhaps a dead one, has the historian's lease. `Session.fork` is free."""
