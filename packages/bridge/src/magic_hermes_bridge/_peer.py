"""Calls in both directions, apart from any pipe. host/peer.mjs describes the protocol."""

from __future__ import annotations

import itertools
import logging
import queue
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any

from ._errors import Interrupted, SidecarError, SidecarTimeout
from ._failures import error_from
from ._files import Json
from ._framing import batches, encode

logger = logging.getLogger("magic_hermes_bridge")

_POLL_SECONDS = 0.25

# Takes a method, its parameters and a cancellation signal. An iterator is sent in parts.
Handler = Callable[[str, Json, threading.Event], "Json | Iterator[Json] | None"]

_is_interrupted: ContextVar[Callable[[], bool]] = ContextVar("is_interrupted", default=bool)


@contextmanager
def interruptible(is_interrupted: Callable[[], bool]) -> Iterator[None]:
    """Make this thread's calls poll `is_interrupted` while they wait, and stop if it is true."""
    token = _is_interrupted.set(is_interrupted)
    try:
        yield
    finally:
        _is_interrupted.reset(token)


def copy_of(failure: SidecarError) -> SidecarError:
    """Copy a failure, so that each call that it ends has a traceback of its own."""
    return type(failure)(failure.reason, failure.fix)


class Deadline:
    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self._end = time.monotonic() + seconds

    @property
    def remaining(self) -> float:
        return max(0.0, self._end - time.monotonic())

    def missed(self) -> SidecarTimeout:
        return SidecarTimeout(f"Magic Context did not answer within {self.seconds:g} s.")


class PendingCall:
    """A request that has been sent."""

    def __init__(
        self, number: int, method: str, session: str | None, is_silent: Callable[[float], bool]
    ) -> None:
        self.number = number
        self.method = method
        self.session = session
        self._is_silent = is_silent
        self.abandoned_at: float | None = None
        self.frames: queue.SimpleQueue[Json | SidecarError] = queue.SimpleQueue()

    def result(self, deadline: Deadline, on_item: Callable[[Any], object] | None = None) -> Any:
        """Wait for the reply, handing the items of each part to `on_item` in this thread."""
        while "reply" not in (frame := self._next(deadline)):
            for item in frame["items"]:
                if on_item:
                    on_item(item)
        self.frames.put(frame)  # Several threads may wait for one handshake.
        if "error" in frame:
            raise error_from(frame["error"])
        return frame["result"]

    def _next(self, deadline: Deadline) -> Json:
        started = time.monotonic()
        while True:
            if self.frames.empty() and self._is_silent(time.monotonic() - started):
                raise SidecarTimeout("The Magic Context sidecar has been stopped.")
            with suppress(queue.Empty):
                frame = self.frames.get(timeout=min(deadline.remaining, _POLL_SECONDS))
                break
            if not deadline.remaining:
                raise deadline.missed()
            if _is_interrupted.get()():
                raise Interrupted("It was stopped.")
        if isinstance(frame, SidecarError):
            self.frames.put(frame)
            raise copy_of(frame)
        return frame


class Peer:
    def __init__(
        self, write: Callable[[bytes], None], handler: Handler, is_silent: Callable[[float], bool]
    ) -> None:
        self._is_silent = is_silent
        self._write = write
        self._handler = handler
        self._numbers = itertools.count(1)
        self._lock = threading.Lock()
        self._waiting: dict[int, PendingCall] = {}
        self._serving: dict[int, threading.Event] = {}
        self._failure: SidecarError | None = None
        self.active_at = time.monotonic()

    @property
    def serving(self) -> bool:
        return bool(self._serving)

    def unanswered(self) -> list[PendingCall]:
        with self._lock:
            return list(self._waiting.values())

    def send(self, method: str, params: Json) -> PendingCall:
        call = PendingCall(next(self._numbers), method, params.get("session"), self._is_silent)
        line = encode({"call": call.number, "method": method, "params": params})
        with self._lock:
            if self._failure:
                raise copy_of(self._failure)
            self._waiting[call.number] = call
            self._write(line)
        return call

    def wait(
        self, call: PendingCall, deadline: Deadline, on_item: Callable[[Any], object] | None = None
    ) -> Any:
        """Return the call's result. Cancel the call if the wait ends any other way."""
        try:
            return call.result(deadline, on_item)
        finally:
            self.cancel(call)

    def cancel(self, call: PendingCall) -> None:
        if call.number in self._waiting:
            call.abandoned_at = time.monotonic()
            self._write(encode({"cancel": call.number}))

    def receive(self, frame: Json) -> None:
        self.active_at = time.monotonic()
        with self._lock:
            if "call" in frame:
                self._start_serving(frame)
            elif cancelled := self._serving.get(frame.get("cancel", 0)):
                cancelled.set()
            elif call := self._waiting.get(frame.get("part", 0)) or self._waiting.pop(
                frame.get("reply", 0), None
            ):
                call.frames.put(frame)

    def fail(self, failure: SidecarError) -> None:
        """End every call in both directions, and refuse later ones."""
        with self._lock:
            self._failure = self._failure or failure
            while self._waiting:
                self._waiting.popitem()[1].frames.put(self._failure)
            for cancelled in self._serving.values():
                cancelled.set()

    def _start_serving(self, frame: Json) -> None:
        cancelled = self._serving[frame["call"]] = threading.Event()
        name = f"magic-hermes {frame['method']}"
        with suppress(RuntimeError):  # No thread starts once the interpreter is exiting.
            threading.Thread(None, self._serve, name, (frame, cancelled), daemon=True).start()

    def _serve(self, frame: Json, cancelled: threading.Event) -> None:
        number = frame["call"]
        try:
            result = self._handler(frame["method"], frame["params"], cancelled)
            if isinstance(result, Iterator):
                for items in batches(result):
                    self._write(encode({"part": number, "items": items}))
                result = None
            self._write(encode({"reply": number, "result": result}))
        except Exception as error:  # noqa: BLE001 - whatever the host raises, upstream needs a reply
            logger.warning("The host's %s failed: %s", frame["method"], type(error).__name__)
            message = f"{type(error).__name__}: {error}"[:2000]
            self._write(encode({"reply": number, "error": {"message": message}}))
        finally:
            self.active_at = time.monotonic()
            with self._lock:
                del self._serving[number]
