"""Bring a sidecar's copy of a branch up to date."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ._errors import UpstreamError
from ._files import Json
from ._framing import batches
from ._mirror import SessionMirror, shared_length
from ._peer import Deadline, Peer, PendingCall
from ._types import Entry
from ._wire import entry_to_wire

Branch = Sequence[Entry]

# More new entries than this at once are an import, not a turn in progress.
_MAX_LIVE_ENTRIES = 500


class Updates:
    """Sends one session's new entries. It outlives sidecars, so nothing is announced twice."""

    def __init__(self) -> None:
        self._announced: list[str] = []

    def apply(
        self, peer: Peer, mirror: SessionMirror, branch: Branch, params: Json, deadline: Deadline
    ) -> None:
        try:
            for call in self.send(peer, mirror, branch, params):
                peer.wait(call, deadline)
        except UpstreamError:
            mirror.ids = []
            raise

    def send(
        self, peer: Peer, mirror: SessionMirror, branch: Branch, params: Json
    ) -> Iterator[PendingCall]:
        """Send the entries that the sidecar lacks, and yield each frame's call as it goes out."""
        ids = [entry.id for entry in branch]
        keep = shared_length(mirror.ids, ids)
        frames = batches(self._missing(branch, ids, keep))
        batch: list[Json] | None = next(frames, [])
        while batch is not None:
            following = next(frames, None)
            changes = {"keep": keep, "entries": batch, "more": following is not None}
            call = peer.send("update", {**params, **changes})
            # A frame that has been sent will be applied, even if we stop waiting for it.
            keep += len(batch)
            mirror.ids = ids[:keep]
            if shared_length(self._announced, mirror.ids) < keep or following is None:
                self._announced = mirror.ids
            yield call
            batch = following

    def _missing(self, branch: Branch, ids: list[str], keep: int) -> Iterator[Json]:
        """Yield the entries from `keep` on, marking those for which Pi's events are still due."""
        known = max(keep, shared_length(self._announced, ids))
        following_along = known > 0 and len(ids) - known <= _MAX_LIVE_ENTRIES
        for index in range(keep, len(ids)):
            entry = entry_to_wire(branch[index])
            opens_turn = index == len(ids) - 1 and entry["message"].get("role") == "user"
            yield {**entry, "live": index >= known and (following_along or opens_turn)}
