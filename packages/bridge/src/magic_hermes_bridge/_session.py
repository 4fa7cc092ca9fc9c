"""One conversation under Magic Context."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from ._errors import BridgeError, SidecarTimeout, UpstreamError
from ._files import Json
from ._framing import batches
from ._host import Host
from ._mirror import Mirror, shared_length
from ._peer import Deadline
from ._pool import Pool, shared_pool
from ._project import project_directory
from ._runtime import Runtime
from ._sidecar import Sidecar
from ._types import (
    CommandResult,
    Compaction,
    Entry,
    Handshake,
    Model,
    Notice,
    Render,
    ToolResult,
)
from ._wire import entry_to_wire, model_to_wire, tool_result_from_wire

Branch = Sequence[Entry]
OnNotice = Callable[[Notice], object]

# Upstream may wait 30 s for its historian when the window is nearly full.
_CALL_SECONDS = 60
_COMMAND_SECONDS = 3600
# More new entries than this at once are an import, not a turn in progress.
_MAX_LIVE_ENTRIES = 500


class Session:
    """Cheap to make, safe to share between threads, and indifferent to its sidecar's comings and
    goings. Every call takes the whole current branch, of which only the new part is sent.

    `model` and `host` may be assigned at any time. `forked_from` names a session whose summaries
    and notes this one starts with; it has no effect once this one has any of its own.
    """

    def __init__(
        self,
        runtime: Runtime,
        session_id: str,
        project: str | os.PathLike[str],
        model: Model,
        host: Host,
        *,
        forked_from: str | None = None,
        pool: Pool | None = None,
    ) -> None:
        self.runtime = runtime
        self.id = session_id
        self.project = project_directory(project)
        self.model = model
        self.host = host
        self._forked_from = forked_from
        self._pool = pool or shared_pool()
        self._announced: list[str] = []

    def fork(self, session_id: str) -> Session:
        """A session for a branch of this one, at its tip or after `HistoryRewound`."""
        shared = (self.project, self.model, self.host)
        return Session(self.runtime, session_id, *shared, forked_from=self.id, pool=self._pool)

    def start(self) -> None:
        """Start the sidecar without waiting for it, so that the first render need not."""
        with suppress(SidecarTimeout):
            self.handshake(timeout=0)

    def handshake(self, *, timeout: float = _CALL_SECONDS) -> Handshake:
        """The tools and commands that upstream registered for this project."""
        deadline = Deadline(timeout)
        with self._pool._borrow(self.runtime, self.project, deadline) as sidecar:
            return sidecar.handshake(deadline)

    def render(
        self,
        branch: Branch,
        system_prompt: str,
        *,
        tokens: int | None = None,
        timeout: float = _CALL_SECONDS,
    ) -> Render:
        """The next request. `tokens` is its expected size before any trimming of the caller's."""
        deadline = Deadline(timeout)
        with (
            self._pool._borrow(self.runtime, self.project, deadline) as sidecar,
            sidecar.attach(self.id, self.host, deadline) as mirror,
        ):
            turn: Json = {"tokens": tokens}
            if system_prompt != mirror.host_prompt:
                turn["systemPrompt"], mirror.host_prompt = system_prompt, None
            self._update(sidecar, mirror, branch, deadline, turn)
            mirror.host_prompt = system_prompt
            items: list[int | Json] = []
            params = {"session": self.id, "base": mirror.serial}
            reply = sidecar.call("render", params, deadline, items.append)
            return mirror.apply(items, reply)

    def end_turn(self, branch: Branch, *, timeout: float = _CALL_SECONDS) -> None:
        """The turn is over, and `branch` ends with the assistant's reply."""
        self._call("end_turn", {}, branch, Deadline(timeout))

    def report_overflow(
        self, branch: Branch, error: str, *, timeout: float = _CALL_SECONDS
    ) -> None:
        """The provider refused the request as too long. Upstream reads the limit from `error`."""
        # Upstream knows an overflow by its wording, and does not know every provider's.
        message = f"context_length_exceeded: {error}"
        self._call("report_error", {"message": message}, branch, Deadline(timeout))

    def call_tool(
        self,
        branch: Branch,
        name: str,
        arguments: Mapping[str, Any],
        *,
        call_id: str | None = None,
        timeout: float = _CALL_SECONDS,
    ) -> ToolResult:
        """After `SidecarError` the call may or may not have taken effect; it is never repeated."""
        params = {"name": name, "args": dict(arguments), "callId": call_id}
        return tool_result_from_wire(self._call("call_tool", params, branch, Deadline(timeout)))

    def run_command(
        self,
        branch: Branch,
        name: str,
        arguments: str = "",
        *,
        on_notice: OnNotice | None = None,
        timeout: float = _COMMAND_SECONDS,
    ) -> CommandResult:
        """Run a slash command. Other calls go on meanwhile; a timeout cancels its children."""
        notices: list[Notice] = []
        prompts: list[str] = []

        def collect(item: Json) -> None:
            if "prompt" in item:
                prompts.append(item["prompt"])
                return
            notices.append(Notice(**item["notice"]))
            if on_notice:
                on_notice(notices[-1])

        params = {"name": name.removeprefix("/"), "args": arguments}
        self._call("run_command", params, branch, Deadline(timeout), collect)
        return CommandResult(tuple(notices), tuple(prompts))

    def compact(
        self,
        branch: Branch,
        *,
        keep: int | None = None,
        on_notice: OnNotice | None = None,
        timeout: float = _COMMAND_SECONDS,
    ) -> Compaction:
        """Summarise all but the last `keep` messages now; the next render shows the result."""
        deadline = Deadline(timeout)
        notices: list[Notice] = []

        def run(name: str, arguments: str = "") -> None:
            seconds = deadline.remaining
            result = self.run_command(branch, name, arguments, on_notice=on_notice, timeout=seconds)
            notices.extend(result.notices)

        # One wrap-up takes only so much of a backlog, and calls that a success.
        reached = [self._call("coverage", {}, branch, deadline)]
        while len(reached) < 2 or reached[-1] != reached[-2]:
            run("ctx-wrapup", "" if keep is None else str(keep))
            reached.append(self._call("coverage", {}, branch, deadline))
        run("ctx-flush")
        return Compaction(reached[-1] != reached[0], reached[-1], tuple(notices))

    def run_due_work(self, branch: Branch, *, timeout: float = _CALL_SECONDS) -> bool:
        """Start upstream's periodic upkeep in the background, unless this sidecar has done it and
        no Dreamer task has fallen due since. Says whether it was started."""
        return bool(self._call("run_due_work", {}, branch, Deadline(timeout)))

    def is_busy(self) -> bool:
        """Whether upstream is working in the background for this session or its project."""
        return not self.wait_idle(0)

    def wait_idle(self, timeout: float) -> bool:
        """Wait for that work, and say whether it ended in time. Starts no sidecar."""
        sidecar = self._pool._running(self.runtime, self.project)
        deadline = Deadline(timeout + 5)
        try:
            if sidecar:
                sidecar.handshake(deadline)
                return bool(
                    sidecar.call("wait", {"session": self.id, "seconds": timeout}, deadline)
                )
        except SidecarTimeout:
            return False
        except BridgeError:
            pass  # A sidecar that has gone, or never loaded, has no work.
        return True

    def close(self) -> None:
        """Free what the sidecar holds of this session. Work in flight goes on."""
        if sidecar := self._pool._running(self.runtime, self.project):
            sidecar.detach(self.id)

    def _call(
        self,
        method: str,
        params: Json,
        branch: Branch,
        deadline: Deadline,
        on_item: Callable[[Any], object] | None = None,
    ) -> Any:
        with self._pool._borrow(self.runtime, self.project, deadline) as sidecar:
            with sidecar.attach(self.id, self.host, deadline) as mirror:
                self._update(sidecar, mirror, branch, deadline, {})
                call = sidecar.peer.send(method, {"session": self.id, **params})
            return sidecar.peer.wait(call, deadline, on_item)

    def _update(
        self, sidecar: Sidecar, mirror: Mirror, branch: Branch, deadline: Deadline, extra: Json
    ) -> None:
        ids = [entry.id for entry in branch]
        keep = shared_length(mirror.ids, ids)
        frames = batches(self._missing(branch, ids, keep))
        identity = {"session": self.id, "forkedFrom": self._forked_from}
        params = {**identity, "model": model_to_wire(self.model), **extra}
        batch: list[Json] | None = next(frames, [])
        while batch is not None:
            following = next(frames, None)
            changes = {"keep": keep, "entries": batch, "more": following is not None}
            call = sidecar.peer.send("update", {**params, **changes})
            # A frame that has been sent will be applied, even if we stop waiting for it.
            keep += len(batch)
            mirror.ids = ids[:keep]
            if shared_length(self._announced, mirror.ids) < keep or following is None:
                self._announced = mirror.ids
            try:
                sidecar.peer.wait(call, deadline)
            except UpstreamError:
                mirror.ids = []
                raise
            batch = following

    def _missing(self, branch: Branch, ids: list[str], keep: int) -> Iterator[Json]:
        """The entries from `keep` on. Upstream gets Pi's events for the live ones, once each."""
        known = max(keep, shared_length(self._announced, ids))
        following_along = known > 0 and len(ids) - known <= _MAX_LIVE_ENTRIES
        for index in range(keep, len(ids)):
            entry = entry_to_wire(branch[index])
            opens_turn = index == len(ids) - 1 and entry["message"].get("role") == "user"
            yield {**entry, "live": index >= known and (following_along or opens_turn)}
