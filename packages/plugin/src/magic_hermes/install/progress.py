"""What a command says as it works: lines for a person, or one JSON document at the end."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from magic_hermes_governor.text import printable

from ..profile.terminal import print_safely


class Progress:
    def __init__(self, *, as_json: bool, **fields: Any) -> None:
        self.fields = fields
        self._as_json = as_json
        self._is_spinning = False
        self._steps: list[str] = []
        self._warnings: list[str] = []

    @property
    def is_interactive(self) -> bool:
        return not self._as_json and sys.stdout.isatty() and sys.stdin.isatty()

    def step(self, text: str) -> None:
        self._steps.append(text)
        self.show(text)

    def warn(self, text: str) -> None:
        self._warnings.append(text)
        self.show(f"Note: {text}")

    def show(self, text: str) -> None:
        if not self._as_json:
            print_safely(text, sys.stdout)

    @contextmanager
    def working(self, text: str) -> Iterator[None]:
        """Show that something slow is running: a spinner in a terminal, or a line in a log."""
        if self._as_json or self._is_spinning or not sys.stdout.isatty():
            self.show(f"{text}...")
            yield
            return
        from rich.console import Console
        from rich.text import Text

        self._is_spinning = True
        try:
            with Console().status(Text(printable(text))):
                yield
        finally:
            self._is_spinning = False

    def finish(self, reason: str = "", fix: str = "") -> int:
        """Print the result, and return the exit code."""
        if self._as_json:
            error = {"message": reason, "fix": fix} if reason else None
            said = {"steps": self._steps, "warnings": self._warnings, "error": error}
            print(json.dumps({"ok": not reason, **self.fields, **said}, indent=2, default=str))
        elif reason:
            print_safely(f"Error: {reason} {fix}".strip(), sys.stderr)
        return 1 if reason else 0
