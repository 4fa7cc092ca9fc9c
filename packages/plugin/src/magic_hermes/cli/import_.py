"""`magic-hermes import`."""

from __future__ import annotations

import argparse
import sys
import time
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import IO

from magic_hermes_governor.repair import is_journal
from magic_hermes_governor.transfer import (
    AGENTS,
    Importer,
    ImportResult,
    InvalidImport,
    Place,
    Session,
    deleted_in_hermes,
    find_sessions,
    import_database,
    import_journal,
    import_sessions,
    open_state_db,
    place,
    read_contents,
    recognise,
    sessions_in,
    spool_file,
)

from .context import CommandError, Context, attach
from .wording import counted

_SQLITE = b"SQLite format 3\0"


def configure(parser: argparse.ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group()
    source.add_argument(
        "file",
        nargs="?",
        metavar="FILE",
        help="a chat, an export or a database; - is standard input (default: Hermes' own state.db)",
    )
    source.add_argument(
        "--from", dest="agent", type=str.lower, choices=AGENTS, help="all sessions of that agent"
    )
    parser.add_argument(
        "--session", metavar="ID", help="the id to give the conversation, or the one to pick"
    )
    attach(parser, run)


def run(context: Context, arguments: argparse.Namespace) -> None:
    path = context.home / "state.db" if arguments.file is None else Path(arguments.file)
    try:
        if arguments.agent:
            result = _import_agent(context, arguments.agent, arguments.session)
        elif arguments.file is None:
            result = import_from_hermes(context, path, arguments.session)
        elif arguments.file == "-":
            result = _import_stream(context, sys.stdin.buffer, arguments.session)
        else:
            result = _import_path(context, path, arguments.session)
    except InvalidImport as error:
        name = arguments.agent or ("standard input" if arguments.file == "-" else path)
        raise CommandError(f"{name}: {error}") from error
    context.profile.keep(context.viewer, context.writable_journal)
    counts = {name: value for name, value in vars(result).items() if name != "skipped"}
    skipped = {"skipped": +result.skipped} if +result.skipped else {}
    context.show(counts | skipped, [describe(result)])


def import_from_hermes(context: Context, path: Path, session: str | None = None) -> ImportResult:
    is_ours = path.resolve() == (context.home / "state.db").resolve()
    with open_state_db(path) as db:
        importer = _importer(context, "conversation")
        import_database(importer, db, session, _place(context, Path.home()), is_ours)
    return importer.result


def describe(result: ImportResult) -> str:
    added = f"{counted(result.messages, 'message')} in "
    added += counted(len(result.sessions), "conversation")
    if result.memories:
        added += f" and {counted(result.memories, 'memory', 'memories')}"
    sentences = [f"Imported {added}."]
    if result.unchanged:
        sentences.append(f"{counted(result.unchanged, 'conversation')} had nothing new.")
    if skipped := +result.skipped:
        kinds = ", ".join(f"{kind[:40]} ({n:,})" for kind, n in skipped.most_common(10))
        sentences.append(f"Skipped {counted(skipped.total(), 'record')}: {kinds}.")
    return " ".join(sentences)


def _import_agent(context: Context, agent: str, only: str | None) -> ImportResult:
    sessions, unreadable = find_sessions(agent, only)
    for problem in unreadable:
        context.warn(problem)
    return _import_sessions(context, sessions, skip_unchanged=only is None)


def _import_sessions(
    context: Context, sessions: Iterable[Session], *, skip_unchanged: bool = False
) -> ImportResult:
    importer, placed = _importer(context, "message"), _place(context, Path.home())
    import_sessions(importer, sessions, placed, skip_unchanged=skip_unchanged)
    return importer.result


def _import_path(context: Context, path: Path, session: str | None) -> ImportResult:
    if path.is_file():  # a pipe can be read only once
        if is_journal(path):
            importer = _importer(context, "conversation")
            import_journal(importer, path, session)
            return importer.result
        if reader := recognise(path):
            return _import_sessions(context, sessions_in(reader, path, session))
        with path.open("rb") as file:
            if file.read(len(_SQLITE)) == _SQLITE:
                return import_from_hermes(context, path, session)
    with path.open("rb") as file:
        return _import_stream(context, file, session)


def _import_stream(context: Context, file: IO[bytes], session: str | None) -> ImportResult:
    with spool_file() as spool:
        contents = read_contents(file, session, _place(context, Path.cwd()), spool)
        importer = _importer(context, "message")
        importer.import_file(contents, deleted_in_hermes(context.home, context.writable_journal))
    return importer.result


def _place(context: Context, fallback: Path) -> Place:
    return partial(place, context.home, context.settings.scope, fallback=fallback)


def _importer(context: Context, unit: str) -> Importer:
    return Importer(context.writable_journal, context.settings.redact, _Progress(unit))


class _Progress:
    """One line that is rewritten on a terminal, and a line now and then in a log."""

    def __init__(self, unit: str) -> None:
        self._unit, self._due = unit, 0.0

    def __call__(self, done: int, total: int) -> None:
        """`total` is 0 if it is not known."""
        if time.monotonic() >= self._due or done == total:
            is_terminal = sys.stderr.isatty()
            self._due = time.monotonic() + (0.1 if is_terminal else 2)
            end = "\r" if is_terminal and done != total else "\n"
            count = f"{done:,} of " * bool(total) + counted(total or done, self._unit)
            print(f"Importing: {count}", end=end, file=sys.stderr)
