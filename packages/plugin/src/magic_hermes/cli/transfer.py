"""`import` and `export`, and the offer to import after an install."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO

from magic_hermes_governor.errors import JournalError
from magic_hermes_governor.journal import Journal, conversation_of
from magic_hermes_governor.repair import is_journal
from magic_hermes_governor.transfer import (
    AGENTS,
    Importer,
    ImportResult,
    InvalidImport,
    Memories,
    Place,
    Session,
    archive,
    conversation_line,
    deleted_in_hermes,
    find_sessions,
    import_database,
    import_journal,
    import_sessions,
    memories_line,
    open_state_db,
    place,
    read_contents,
    read_facts,
    read_session_ids,
    recognise,
    scopes_with_memories,
    sessions_in,
    spool_file,
)

from ..commands.caller import Caller
from ..commands.command import (
    CommandError,
    CommandSpec,
    Option,
    Options,
    Result,
    Text,
    counted,
    one_of,
)
from ..install.progress import Progress
from ..profile.errors import SetupError
from .shell import ShellCaller, write_output

_SQLITE = b"SQLite format 3\0"


def _import(caller: Caller, options: Options) -> Result:
    agent = getattr(options, "from")
    path = caller.home / "state.db" if options.file is None else Path(options.file)
    try:
        if agent:
            result = _import_agent(caller, agent, options.session)
        elif options.file is None:
            result = _import_from_hermes(caller, path, options.session)
        elif options.file == "-":
            result = _import_stream(caller, sys.stdin.buffer, options.session)
        else:
            result = _import_path(caller, path, options.session)
    except InvalidImport as error:
        name = agent or ("standard input" if options.file == "-" else path)
        raise CommandError(f"{name}: {error}") from error
    caller.profile.keep(caller.viewer, caller.writable_journal)
    counts = {name: value for name, value in vars(result).items() if name != "skipped"}
    skipped = {"skipped": +result.skipped} if +result.skipped else {}
    return Result(counts | skipped, [_describe(result)])


IMPORT = CommandSpec(
    _import,
    [
        Text(
            "file",
            "a chat, an export or a database; - is standard input (default: Hermes' own state.db)",
            "FILE",
            str,
            exclusive=True,
        ),
        Option(
            "--from",
            f"all sessions of {', '.join(AGENTS)}",
            "AGENT",
            one_of(tuple(AGENTS)),
            exclusive=True,
        ),
        Option("--session", "the id to give the conversation, or the one to pick", "ID", str),
    ],
)


def _import_from_hermes(caller: Caller, path: Path, session: str | None = None) -> ImportResult:
    is_ours = path.resolve() == (caller.home / "state.db").resolve()
    with open_state_db(path) as db:
        importer = _importer(caller, "conversation")
        import_database(importer, db, session, _place(caller, Path.home()), is_ours)
    return importer.result


def _describe(result: ImportResult) -> str:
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


def _import_agent(caller: Caller, agent: str, only: str | None) -> ImportResult:
    sessions, unreadable = find_sessions(agent, only)
    for problem in unreadable:
        caller.warn(problem)
    return _import_sessions(caller, sessions, skip_unchanged=only is None)


def _import_sessions(
    caller: Caller, sessions: Iterable[Session], *, skip_unchanged: bool = False
) -> ImportResult:
    importer, placed = _importer(caller, "message"), _place(caller, Path.home())
    import_sessions(importer, sessions, placed, skip_unchanged=skip_unchanged)
    return importer.result


def _import_path(caller: Caller, path: Path, session: str | None) -> ImportResult:
    if path.is_file():  # a pipe can be read only once
        if is_journal(path):
            importer = _importer(caller, "conversation")
            import_journal(importer, path, session)
            return importer.result
        if reader := recognise(path):
            return _import_sessions(caller, sessions_in(reader, path, session))
        with path.open("rb") as file:
            if file.read(len(_SQLITE)) == _SQLITE:
                return _import_from_hermes(caller, path, session)
    with path.open("rb") as file:
        return _import_stream(caller, file, session)


def _import_stream(caller: Caller, file: IO[bytes], session: str | None) -> ImportResult:
    with spool_file() as spool:
        contents = read_contents(file, session, _place(caller, Path.cwd()), spool)
        importer = _importer(caller, "message")
        importer.import_file(contents, deleted_in_hermes(caller.home, caller.writable_journal))
    return importer.result


def _place(caller: Caller, fallback: Path) -> Place:
    return partial(place, caller.home, caller.settings.scope, fallback=fallback)


def _importer(caller: Caller, unit: str) -> Importer:
    return Importer(caller.writable_journal, caller.settings.redact, _ImportProgress(unit))


class _ImportProgress:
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


def offer_import(home: Path, progress: Progress, wanted: bool | None) -> None:
    """Offer to import the history that Hermes has. A failure does not undo the install.

    `wanted` is None if the user has not said.
    """
    try:
        with ShellCaller(home) as caller:
            stored = read_session_ids(home)
            sessions = stored.sessions if stored and stored.high_water else ()
            new = sum(conversation_of(caller.journal, name) is None for name in sessions)
            if not new or wanted is False:
                return
            found = f"Hermes has {counted(new, 'earlier session')}"
            if wanted or (progress.is_interactive and _agrees(f"{found}. Make them searchable?")):
                progress.step(_describe(_import_from_hermes(caller, home / "state.db")))
            else:
                progress.step(f"{found}; `magic-hermes import` makes them searchable")
    except (InvalidImport, JournalError, SetupError) as error:
        progress.warn(f"Hermes' earlier history was not imported: {error}")


def _agrees(question: str) -> bool:
    with suppress(EOFError):
        return input(f"{question} [Y/n] ").strip().lower() in ("", "y", "yes")
    return False


def _export(caller: Caller, options: Options) -> Result:
    journal = caller.journal
    journal.freeze()
    if options.session is None:
        conversations, scopes = (
            archive.conversations(journal),
            scopes_with_memories(journal),
        )
    else:
        conversations, scopes = [caller.find_conversation(options.session)], []
    write_output(caller, options.file, _export_lines(journal, conversations, scopes))
    if options.file == "-":
        return Result(None, [])
    what = counted(len(conversations), "conversation")
    if scopes:
        what += f" and the memories of {counted(len(scopes), 'scope')}"
    result = {"path": options.file, "sessions": conversations, "scopes": scopes}
    return Result(result, [f"Exported {what} to {options.file}"])


EXPORT = CommandSpec(
    _export,
    [
        Text("file", "default: standard output", "FILE", str, default="-"),
        Option("--session", "only this conversation, and no memories", "ID", str),
    ],
)


def _export_lines(
    journal: Journal, conversations: Sequence[str], scopes: Sequence[str]
) -> Iterator[bytes]:
    for conversation in conversations:
        yield from conversation_line(archive.read(journal, conversation))
    for scope in scopes:
        yield memories_line(Memories(scope, read_facts(journal, "memory", scope)))
