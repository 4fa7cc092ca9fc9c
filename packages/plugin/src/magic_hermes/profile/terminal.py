"""The one way in which a command prints text."""

from __future__ import annotations

from typing import TextIO

from magic_hermes_governor.text import printable


def print_safely(text: str, stream: TextIO, end: str = "\n") -> None:
    """Print text so that it can neither steer the terminal nor fail on its encoding."""
    encoding = stream.encoding or "utf-8"
    shown = printable(text).encode(encoding, "backslashreplace").decode(encoding)
    print(shown, end=end, file=stream, flush=True)
