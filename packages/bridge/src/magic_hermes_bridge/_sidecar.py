"""One running sidecar: its process, its handshake, and the sessions that it holds."""

from __future__ import annotations

import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ._copies import peer_roots
from ._environment import Site
from ._errors import SidecarError, SidecarTimeout, StoreChanged
from ._failures import error_at_exit
from ._files import Json
from ._framing import Decoder
from ._host import Host, answer
from ._mirror import SessionMirror
from ._peer import Deadline, Peer, PendingCall, logger
from ._process import Process
from ._runtime import Runtime, sidecar_command
from ._settings import Stamp, user_stamp
from ._types import Handshake, Notice
from ._wire import handshake_from_wire

# Longer than the sidecar gives upstream to free its leases.
STOP_SECONDS = 12
MAX_SESSIONS = 64
_MAX_HOSTS = 256
_CHILD_TOOL_SECONDS = 120
# A migration of a large store is slow, and must not be taken for a hang.
_BOOT_SECONDS = 600
# Nor must the first render of a long history, which is allowed this much for each entry.
_SECONDS_PER_ENTRY = 0.02
COMMANDS = ("run_command", "compact")


class Sidecar:
    def __init__(
        self, runtime: Runtime, project: Path, site: Site, quiet_seconds: float | None = None
    ) -> None:
        environment = site.environment()
        # A project that has been deleted keeps its identity, and so its memory.
        cwd = project if project.is_dir() else Path(project.anchor)
        try:
            self.process = Process(sidecar_command(runtime), cwd, environment)
        except OSError as error:
            raise SidecarError(f"The sidecar did not start: {error}.") from error
        self.peer = Peer(self.process.write, self._answer, self.process.is_silent)
        self.users = 0  # The pool's count of calls in progress.
        self.used_at = time.monotonic()
        self.user_stamp = user_stamp()
        self.projects: dict[Path, Stamp] = {}
        """Those that it has served, each with its settings as upstream read them."""
        self.is_outdated = False
        self._site = site
        self._lock = threading.Lock()
        self._mirrors: OrderedDict[str, SessionMirror] = OrderedDict()
        # Outlives the mirror, because work for a session can outlive the session.
        self._hosts: OrderedDict[str, tuple[Path, Host]] = OrderedDict()
        self._decoder = Decoder()
        self._handshake: Handshake | None = None
        settings = _settings(runtime, project, site, environment)
        self.hello = self.peer.send("hello", {**settings, "quietSeconds": quiet_seconds})
        self._started_at = time.monotonic()
        self.process.listen(self._receive, self._exited)

    def handshake(self, deadline: Deadline) -> Handshake:
        if self._handshake is None:
            try:
                hello = self.hello.result(deadline)
            except SidecarTimeout:
                if deadline.seconds:
                    self.hello.abandoned_at = time.monotonic()
                raise
            self._handshake = handshake_from_wire(hello, self._site.store)
        return self._handshake

    def call(
        self,
        method: str,
        params: Json,
        deadline: Deadline,
        on_item: Callable[[Any], object] | None = None,
    ) -> Any:
        return self.peer.wait(self.peer.send(method, params), deadline, on_item)

    @contextmanager
    def attach(
        self, session_id: str, project: Path, host: Host, deadline: Deadline
    ) -> Iterator[SessionMirror]:
        """Lend the session's mirror to this thread alone."""
        while True:
            mirror = self._mirror_of(session_id, project, host)
            with mirror.held(deadline):
                with self._lock:
                    closed_meanwhile = self._mirrors.get(session_id) is not mirror
                if not closed_meanwhile:
                    yield mirror
                    return

    def _mirror_of(self, session_id: str, project: Path, host: Host) -> SessionMirror:
        """Return the session's mirror, closing the least recently used one to make room."""
        with self._lock:
            self._hosts[session_id] = (project, host)
            self._hosts.move_to_end(session_id)
            if len(self._hosts) > _MAX_HOSTS:
                self._hosts.popitem(last=False)
            mirror = self._mirrors.pop(session_id, None) or SessionMirror()
            spare = [name for name, other in self._mirrors.items() if not other.in_use]
            for name in spare[: max(0, len(self._mirrors) + 1 - MAX_SESSIONS)]:
                self._close(name)
            self._mirrors[session_id] = mirror
            return mirror

    def detach(self, session_id: str) -> None:
        with self._lock:
            if (mirror := self._mirrors.get(session_id)) and not mirror.in_use:
                self._close(session_id)

    def overdue(self) -> list[PendingCall]:
        """List the requests that nobody waits for, and that a new one might queue behind."""
        # A cancelled command runs on to its end, and holds nothing up.
        calls = (call for call in self.peer.unanswered() if call.method not in (*COMMANDS, "wait"))
        return [call for call in calls if call.abandoned_at]

    def is_hung(self, patience: float) -> bool:
        """Tell whether a request is still unanswered long after its caller gave up."""
        now = time.monotonic()
        if self.hello in self.peer.unanswered():
            return now - self._started_at > _BOOT_SECONDS
        with self._lock:
            longest = max((len(mirror.ids) for mirror in self._mirrors.values()), default=0)
        limit = now - patience - longest * _SECONDS_PER_ENTRY
        return any((call.abandoned_at or now) < limit for call in self.overdue())

    def stop(self) -> None:
        self.process.stop(STOP_SECONDS)

    def _close(self, session_id: str) -> None:
        del self._mirrors[session_id]
        try:
            self.peer.send("close", {"session": session_id})
        except SidecarError as error:
            logger.debug("A session's sidecar had already gone: %s", error)

    def _receive(self, data: bytes) -> None:
        for frame in self._decoder.feed(data):
            self.peer.receive(frame)

    def _exited(self, ending: str) -> None:
        error = error_at_exit(self.process.exit_code, ending)
        try:
            with self._lock:
                hosts = [host for name, (_, host) in self._hosts.items() if name in self._mirrors]
            for host in hosts if isinstance(error, StoreChanged) else ():
                host.notify(Notice(str(error), "warning"))
        finally:
            self.peer.fail(error)

    def _answer(
        self, method: str, params: Json, cancelled: threading.Event
    ) -> Json | Iterator[Json] | None:
        host = self._host_for(params["session"], params["project"])
        return answer(host, method, params, cancelled, self._call_child_tool)

    def _host_for(self, session_id: str | None, project: str | None) -> Host:
        """Return the session's host or, for the Dreamer, the project's most recent one."""
        with self._lock:
            if session_id and session_id in self._hosts:
                return self._hosts[session_id][1]
            recent = reversed(self._hosts.values())
            return next((host for at, host in recent if project in (None, str(at))), Host())

    def _call_child_tool(self, call: Json) -> Json:
        result: Json = self.call("child_tool", call, Deadline(_CHILD_TOOL_SECONDS))
        return result


def _settings(runtime: Runtime, project: Path, site: Site, environment: dict[str, str]) -> Json:
    return {
        "root": str(runtime.copy.root.resolve()),
        "peerRoots": [str(peer) for peer in peer_roots()],
        "project": str(project),
        # Later series start no historian without a UI. Earlier ones only use it to announce
        # releases, and would mark those as seen for Pi too.
        "hasUI": [int(part) for part in runtime.copy.series.split(".")] > [0, 38],
        "storePath": str(site.store),
        "logPath": environment["MAGIC_CONTEXT_LOG_PATH"],
        "additionsDirectory": str(site.files / "sessions"),
    }
