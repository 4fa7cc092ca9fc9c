"""One conversation under Magic Context."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, TypeVar

from ._errors import BridgeError, Interrupted, SidecarTimeout, StoreChanged, UnsupportedVersion
from ._files import Json
from ._host import Host
from ._output import NoticeCollector, OnNotice
from ._peer import Deadline, PendingCall
from ._pool import Pool, shared_pool
from ._project import project_directory
from ._runtime import Runtime
from ._sidecar import COMMANDS, Sidecar
from ._types import (
    CommandResult,
    Compaction,
    Handshake,
    Model,
    Render,
    ToolResult,
)
from ._updates import Branch, Updates
from ._wire import model_to_wire, tool_result_from_wire

T = TypeVar("T")

_CALL_SECONDS = 60
_COMMAND_SECONDS = 3600


class Session:
    """Holds one conversation with upstream, across any number of sidecars.

    It is cheap to make and safe to share between threads. Every call takes the whole current
    branch, of which only the new part is sent.

    `model` and `host` may be assigned at any time. `forked_from` names a session whose summaries
    and notes this one starts with; it has no effect once this one has any of its own. Without
    `user_profile`, upstream neither shows its machine-wide profile of the user nor adds to it.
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
        user_profile: bool = True,
        pool: Pool | None = None,
    ) -> None:
        self.runtime = runtime
        self.id = session_id
        self.project = project_directory(project)
        self.model = model
        self.host = host
        self.user_profile = user_profile
        self._forked_from = forked_from
        self._pool = pool or shared_pool()
        self._updates = Updates()

    def fork(self, session_id: str) -> Session:
        """Return a session for a branch of this one, at its tip or after `HistoryRewound`."""
        shared = (self.project, self.model, self.host)
        return Session(
            self.runtime,
            session_id,
            *shared,
            forked_from=self.id,
            user_profile=self.user_profile,
            pool=self._pool,
        )

    def start(self) -> None:
        """Start the sidecar without waiting for it, so that the first render need not."""
        with suppress(SidecarTimeout):
            self.handshake(timeout=0)

    def handshake(self, *, timeout: float = _CALL_SECONDS) -> Handshake:
        """Return the tools and commands that upstream registered for this project."""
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
        """Render the next request. `tokens` is its expected size before the caller trims it."""
        deadline = Deadline(timeout)

        def render(sidecar: Sidecar) -> Render:
            with sidecar.attach(self.id, self.project, self.host, deadline) as mirror:
                turn: Json = {"tokens": tokens}
                if system_prompt != mirror.host_prompt:
                    turn["systemPrompt"], mirror.host_prompt = system_prompt, None
                self._updates.apply(sidecar.peer, mirror, branch, self._state() | turn, deadline)
                mirror.host_prompt = system_prompt
                items: list[int | Json] = []
                params = {"session": self.id, "base": mirror.serial}
                reply = sidecar.call("render", params, deadline, items.append)
                return mirror.apply(items, reply)

        return self._on_sidecar(deadline, render)

    def read_ahead(
        self, branch: Branch, system_prompt: str, *, timeout: float = _CALL_SECONDS
    ) -> None:
        """Start reading a long, unseen history. `is_behind` is true until that is done."""
        deadline = Deadline(timeout)

        def start(sidecar: Sidecar) -> None:
            with sidecar.attach(self.id, self.project, self.host, deadline) as mirror:
                params = {**self._state(), "systemPrompt": system_prompt}
                list(self._updates.send(sidecar.peer, mirror, branch, params))
                mirror.host_prompt = None
                call = sidecar.peer.send("render", {"session": self.id, "base": None})
                call.abandoned_at = time.monotonic()

        self._on_sidecar(deadline, start)

    def is_behind(self) -> bool:
        """Tell whether a call would queue behind an answer that nobody waits for."""
        sidecar = self._pool._running(self.runtime, self.project)
        return bool(sidecar and sidecar.overdue())

    def end_turn(self, branch: Branch, *, timeout: float = _CALL_SECONDS) -> None:
        """Report the end of a turn. `branch` ends with the assistant's reply."""
        self._call("end_turn", {}, branch, Deadline(timeout))

    def report_overflow(
        self, branch: Branch, error: str, *, timeout: float = _CALL_SECONDS
    ) -> None:
        """Report that a request was too long. Upstream reads the limit from `error`."""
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
        """Run a tool, once only. After `SidecarError` it may or may not have taken effect."""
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
        output = NoticeCollector(on_notice)
        params = {"name": name.removeprefix("/"), "args": arguments}
        self._call("run_command", params, branch, Deadline(timeout), output.add)
        return CommandResult(tuple(output.notices), tuple(output.prompts))

    def start_compacting(
        self, branch: Branch, *, keep: int, timeout: float = _CALL_SECONDS
    ) -> None:
        """Start `compact` without waiting for it, and discard what it prints."""
        deadline, params = Deadline(timeout), {"keep": keep}
        self._on_sidecar(
            deadline, lambda sidecar: self._send(sidecar, "compact", params, branch, deadline)
        )

    def compact(
        self,
        branch: Branch,
        *,
        keep: int | None = None,
        on_notice: OnNotice | None = None,
        timeout: float = _COMMAND_SECONDS,
        go_on: bool = False,
    ) -> Compaction:
        """Summarise all but the last `keep` messages now; the next render shows the result.

        With `go_on` a timeout ends only the wait, and `cancel` ends the work.
        """
        deadline, output = Deadline(timeout), NoticeCollector(on_notice)

        def compact(sidecar: Sidecar) -> Any:
            call = self._send(sidecar, "compact", {"keep": keep}, branch, deadline)
            if not go_on:
                return sidecar.peer.wait(call, deadline, output.add)
            try:
                return call.result(deadline, output.add)
            except (KeyboardInterrupt, Interrupted):
                sidecar.peer.cancel(call)
                raise

        done = self._on_sidecar(deadline, compact)
        return Compaction(done["progressed"], done["summarisedThrough"], tuple(output.notices))

    def cancel(self) -> bool:
        """Stop this session's commands and their children, and tell whether any was running."""
        if not (sidecar := self._pool._running(self.runtime, self.project)):
            return False
        commands = (call for call in sidecar.peer.unanswered() if call.method in COMMANDS)
        own = [call for call in commands if call.session == self.id and not call.abandoned_at]
        for call in own:
            sidecar.peer.cancel(call)
        return bool(own)

    def run_due_work(self, branch: Branch, *, timeout: float = _CALL_SECONDS) -> bool:
        """Start upstream's periodic upkeep in the background, and tell whether it was started.

        A sidecar does it once, and again whenever a Dreamer task has fallen due.
        """
        return bool(self._call("run_due_work", {}, branch, Deadline(timeout)))

    def is_busy(self) -> bool:
        """Tell whether upstream is working in the background for this session or its project."""
        return not self.wait_idle(0)

    def wait_idle(self, timeout: float) -> bool:
        """Wait for background work, and tell whether it ended in time. No sidecar is started."""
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
        def call(sidecar: Sidecar) -> Any:
            sent = self._send(sidecar, method, params, branch, deadline)
            return sidecar.peer.wait(sent, deadline, on_item)

        return self._on_sidecar(deadline, call)

    def _on_sidecar(self, deadline: Deadline, work: Callable[[Sidecar], T]) -> T:
        def attempt() -> T:
            with self._pool._borrow(self.runtime, self.project, deadline) as sidecar:
                self._require_guards(sidecar.handshake(deadline))
                sidecar.call("ready", {}, deadline)
                return work(sidecar)

        try:
            return attempt()
        except StoreChanged:  # Whatever was written went with the old store.
            return attempt()

    def _require_guards(self, handshake: Handshake) -> None:
        """Refuse to serve someone from whom this copy could not keep the owner's profile."""
        if handshake.missing_guards and not self.user_profile:
            raise UnsupportedVersion(
                f"Magic Context {self.runtime.copy.version} serves only this machine's owner,"
                f" because it lacks {', '.join(handshake.missing_guards)}, through which we keep"
                " the owner's profile private.",
                "Upgrade magic-hermes, or run `magic-hermes install --backend embedded`.",
            )

    def _send(
        self, sidecar: Sidecar, method: str, params: Json, branch: Branch, deadline: Deadline
    ) -> PendingCall:
        with sidecar.attach(self.id, self.project, self.host, deadline) as mirror:
            self._updates.apply(sidecar.peer, mirror, branch, self._state(), deadline)
            return sidecar.peer.send(method, {"session": self.id, **params})

    def _state(self) -> Json:
        return {
            "session": self.id,
            "project": str(self.project),
            "forkedFrom": self._forked_from,
            "model": model_to_wire(self.model),
            "userProfile": self.user_profile,
        }
