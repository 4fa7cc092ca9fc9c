"""Write a file that holds conversation text: private, and whole or not at all."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from pathlib import Path

from magic_hermes_governor.files import replace_file

from .context import CommandError, Context


def write_output(context: Context, name: str, chunks: Iterable[bytes]) -> None:
    """`-` is standard output."""
    if name == "-":
        sys.stdout.buffer.writelines(chunks)
        sys.stdout.buffer.flush()
        return
    path = Path(name)
    if path.exists() and not path.is_file():  # a pipe or a device
        with path.open("wb") as stream:
            stream.writelines(chunks)
        return
    path = path.resolve()
    if path in (context.journal_path.resolve(), (context.home / "state.db").resolve()):
        raise CommandError(f"{name} holds your history, and will not be overwritten")
    if not path.parent.is_dir():
        raise CommandError(f"there is no folder {path.parent}")
    replace_file(path, chunks)
