"""A child process whose pipes never block their user."""

from __future__ import annotations

import os
import queue
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO

_STDERR_KEPT = 4096
_HEARTBEAT = b"\0"  # host/watchdog.mjs writes it to stderr twice a second
_SILENT_SECONDS = 4

if sys.platform == "win32":
    _CREATION_FLAGS = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
else:
    _CREATION_FLAGS = 0


class Process:
    def __init__(self, command: list[str], cwd: Path, env: Mapping[str, str]) -> None:
        pipe = subprocess.PIPE
        # Its own session or group, so that Ctrl-C in Hermes' terminal does not reach it.
        self._child = subprocess.Popen(
            command,
            cwd=cwd,
            env=env,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            start_new_session=True,
            creationflags=_CREATION_FLAGS,
        )
        self.pid = self._child.pid
        self._outbox: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._stderr = b""
        self._heard_at: float | None = None
        self._found_silent = False
        self._stderr_reader = _start(self._read_stderr)
        _start(self._write_stdin)

    @property
    def running(self) -> bool:
        return self._child.poll() is None

    @property
    def exit_code(self) -> int | None:
        return self._child.returncode

    def is_silent(self, waited: float) -> bool:
        """Tell whether the heartbeat has stopped.

        The caller must have waited a second first, since it may be this process that was suspended,
        or the whole machine.
        """
        if self._heard_at is None or time.monotonic() - self._heard_at < _SILENT_SECONDS:
            return False
        self._found_silent |= waited > 1
        return self._found_silent

    def listen(self, on_output: Callable[[bytes], None], on_exit: Callable[[str], None]) -> None:
        """Read the output in a thread, and then tell `on_exit` how the process ended."""

        def read() -> None:
            try:
                for data in _chunks(self._child.stdout):
                    on_output(data)
            finally:
                self.stop(grace=2)
                self._stderr_reader.join(1)
                on_exit(self._ending())

        _start(read)

    def write(self, data: bytes) -> None:
        self._outbox.put(data)

    def ask_to_stop(self) -> None:
        self._outbox.put(None)
        # The end of its input is not enough if a fork of ours holds the pipe open. Windows has
        # no forks, and there `terminate` kills.
        if sys.platform != "win32":
            self._child.terminate()

    def stop(self, grace: float) -> None:
        """Ask the process to exit, and kill it after `grace` seconds."""
        self.ask_to_stop()
        try:
            self._child.wait(grace)
        except subprocess.TimeoutExpired:
            self._child.kill()
            with suppress(subprocess.TimeoutExpired):
                self._child.wait(5)

    def _ending(self) -> str:
        code = self._child.returncode or 0
        if code < 0:
            return f"signal {-code}"
        lines = self._stderr.decode(errors="replace").splitlines() if code else []
        errors = [line.strip()[:300] for line in lines if "error" in line.lower()]
        return ": ".join([f"exit code {code}", *errors[-1:]])

    def _write_stdin(self) -> None:
        assert self._child.stdin
        with suppress(OSError), self._child.stdin as stdin:
            for data in iter(self._outbox.get, None):
                stdin.write(data)
                stdin.flush()

    def _read_stderr(self) -> None:
        for data in _chunks(self._child.stderr):
            self._heard_at, self._found_silent = time.monotonic(), False
            self._stderr = (self._stderr + data.replace(_HEARTBEAT, b""))[-_STDERR_KEPT:]


def _chunks(pipe: IO[bytes] | None) -> Iterator[bytes]:
    assert pipe
    with pipe:
        while data := os.read(pipe.fileno(), 1 << 16):
            yield data


def _start(target: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=target, name="magic-hermes sidecar", daemon=True)
    thread.start()
    return thread
