"""A real Hermes in a child process, driven a turn at a time."""

from __future__ import annotations

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .home import Home
from .provider import Request
from .provider.server import Step

_INSIDE = Path(__file__).with_name("inside_hermes.py")


@dataclass(frozen=True)
class Turn:
    reply: str
    failed: bool
    shown: str
    """All that Hermes printed, streamed or warned."""
    seconds: float
    requests: list[Request]


class Hermes:
    """`surface` is "agent" (built for each turn, as a gateway may), "cli", "gateway" or "api"."""

    def __init__(self, home: Home, surface: str = "agent", session: str = "") -> None:
        self.home, self.surface, self.session = home, surface, session
        self._start()

    def __enter__(self) -> Hermes:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def say(self, text: Any, *replies: Step, **options: Any) -> Turn:
        """Send a message or a slash command, and have the model answer with these replies."""
        provider = self.home.provider
        provider.will(*replies)
        seen = len(provider.requests)
        done = self.ask("say", text=text, **options)
        self.session = done.pop("session")
        return Turn(**done, requests=provider.requests[seen:])

    def ask(self, action: str, **arguments: Any) -> Any:
        assert self.process.stdin
        assert self.process.stdout
        self.process.stdin.write(json.dumps({"action": action, **arguments}) + "\n")
        self.process.stdin.flush()
        if not (line := self.process.stdout.readline()):
            raise RuntimeError(f"Hermes ended:\n{self._errors.read_text()[-4000:]}")
        return json.loads(line)

    def restart(self, *, kill: bool = False) -> None:
        self.stop(kill=kill)
        self._start()

    def stop(self, *, kill: bool = False) -> None:
        if kill:
            self.process.kill()
        if self.process.returncode is None:
            try:
                self.process.communicate(timeout=60)
            finally:
                self.process.kill()

    def _start(self) -> None:
        self._errors = self.home.root / "hermes-errors.txt"
        with self._errors.open("a") as errors:
            self.process = subprocess.Popen(
                # -I keeps this folder off the path, where it would hide Hermes' own modules.
                [self.home.python, "-I", str(_INSIDE), self.surface, self.session],
                env=self.home.environment,
                cwd=self.home.project,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                text=True,
            )
