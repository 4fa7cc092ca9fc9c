"""`magic-hermes import`."""

from __future__ import annotations

import argparse
import sys
import time
from dataclasses import asdict
from functools import partial
from pathlib import Path

from magic_hermes_governor.transfer import (
    MAX_FILE_BYTES,
    TOO_LARGE,
    Importer,
    ImportResult,
    InvalidImport,
    deleted_in_hermes,
    open_state_db,
    place,
    read_contents,
    read_text,
)

from .context import CommandError, Context, attach
from .wording import counted

_SQLITE = b"SQLite format 3\0"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file",
        nargs="?",
        metavar="FILE",
        help="JSON, JSON Lines or a state.db; - is standard input (default: Hermes' own state.db)",
    )
    parser.add_argument(
        "--session", metavar="ID", help="the id to give the conversation, or the one to pick"
    )
    attach(parser, run)


def run(context: Context, arguments: argparse.Namespace) -> None:
    path = context.home / "state.db" if arguments.file is None else Path(arguments.file)
    try:
        if arguments.file is None or _is_database(path):
            result = _import_database(context, path, arguments.session)
        else:
            result = _import_file(context, path, arguments.session)
    except InvalidImport as error:
        name = "standard input" if arguments.file == "-" else path
        raise CommandError(f"{name}: {error}") from error
    context.show(asdict(result), [_describe(result)])


def _import_database(context: Context, path: Path, session: str | None) -> ImportResult:
    is_ours = path.resolve() == (context.home / "state.db").resolve()
    placed = partial(place, context.home, context.settings.scope, fallback=Path.home())
    with open_state_db(path) as db:
        importer = _importer(context, "conversations")
        importer.import_database(db, session, placed, is_ours)
    return importer.result


def _import_file(context: Context, path: Path, session: str | None) -> ImportResult:
    placed = partial(place, context.home, context.settings.scope, fallback=Path.cwd())
    contents = read_contents(_read(path), session, placed)
    importer = _importer(context, "messages")
    importer.import_file(contents, deleted_in_hermes(context.home, context.writable_journal))
    return importer.result


def _importer(context: Context, unit: str) -> Importer:
    return Importer(context.writable_journal, context.settings.redact, _Progress(unit))


def _is_database(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_SQLITE)) == _SQLITE


def _read(path: Path) -> str:
    if str(path) == "-":
        return read_text(sys.stdin.buffer)
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InvalidImport(TOO_LARGE)
    with path.open("rb") as file:
        return read_text(file)


def _describe(result: ImportResult) -> str:
    added = (
        f"{counted(result.messages, 'message')} in {counted(len(result.sessions), 'conversation')}"
    )
    added += f" and {counted(result.memories, 'memory', 'memories')}" * bool(result.memories)
    known = f" {counted(result.unchanged, 'conversation')} had nothing new." * bool(
        result.unchanged
    )
    return f"Imported {added}.{known}"


class _Progress:
    """One line that is rewritten on a terminal, and a line now and then in a log."""

    def __init__(self, unit: str) -> None:
        self._unit, self._due = unit, 0.0

    def __call__(self, done: int, total: int) -> None:
        if time.monotonic() >= self._due or done == total:
            is_terminal = sys.stderr.isatty()
            self._due = time.monotonic() + (0.1 if is_terminal else 2)
            end = "\r" if is_terminal and done < total else "\n"
            print(f"Importing: {done:,} of {total:,} {self._unit}", end=end, file=sys.stderr)
