"""`import` and `export`, and the offer to import after an install."""

from __future__ import annotations

import sys
import time
from contextlib import suppress
from pathlib import Path

from magic_hermes_governor.errors import InvalidImport, JournalError
from magic_hermes_governor.hermes_db import read_session_ids
from magic_hermes_governor.journal import conversation_of
from magic_hermes_governor.transfer import (
    AGENTS,
    Destination,
    ImportResult,
    archive,
    export_lines,
    scopes_with_memories,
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


def _import(caller: Caller, options: Options) -> Result:
    agent = getattr(options, "from")
    path = caller.home / "state.db" if options.file is None else Path(options.file)
    destination = _destination(caller)
    try:
        if agent:
            result = destination.from_agent(agent, options.session)
        elif options.file is None:
            result = destination.from_hermes(path, options.session)
        elif options.file == "-":
            result = destination.from_stream(sys.stdin.buffer, options.session)
        else:
            result = destination.from_path(path, options.session)
    except InvalidImport as error:
        name = agent or ("standard input" if options.file == "-" else path)
        raise CommandError(f"{name}: {error}") from error
    caller.profile.keep(caller.viewer, caller.writable_journal)
    counts = {
        name: getattr(result, name) for name in ("sessions", "messages", "memories", "unchanged")
    }
    skipped = {"skipped": +result.skipped} if +result.skipped else {}
    return Result(counts | skipped, [_describe(result)], "; ".join(result.unreadable))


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


def _destination(caller: Caller) -> Destination:
    scope, redact = caller.settings.scope, caller.settings.redact
    return Destination(
        caller.home, lambda: caller.writable_journal, scope, redact, _ImportProgress()
    )


def _describe(result: ImportResult) -> str:
    added = f"{counted(result.messages, 'message')} in "
    added += counted(len(result.sessions), "conversation")
    if result.memories:
        added += f" and {counted(result.memories, 'memory', 'memories')}"
    sentences = [f"Imported {added}."]
    if result.unchanged:
        sentences.append(f"{counted(result.unchanged, 'conversation')} had nothing new.")
    if result.off_record:
        sentences.append(f"Left out {counted(result.off_record, 'conversation')} off the record.")
    if skipped := +result.skipped:
        kinds = ", ".join(f"{kind[:40]} ({n:,})" for kind, n in skipped.most_common(10))
        sentences.append(f"Skipped {counted(skipped.total(), 'record')}: {kinds}.")
    return " ".join(sentences)


class _ImportProgress:
    """Shows progress as one rewritten line in a terminal, and as occasional lines in a log."""

    def __init__(self) -> None:
        self._due = 0.0

    def __call__(self, unit: str, done: int, total: int) -> None:
        if time.monotonic() >= self._due or done == total:
            is_terminal = sys.stderr.isatty()
            self._due = time.monotonic() + (0.1 if is_terminal else 2)
            end = "\r" if is_terminal and done != total else "\n"
            count = f"{done:,} of " * bool(total) + counted(total or done, unit)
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
                destination = _destination(caller)
                progress.step(_describe(destination.from_hermes(home / "state.db")))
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
    only = None if options.session is None else caller.find_conversation(options.session)
    write_output(caller, options.file, export_lines(journal, only))
    conversations = archive.conversations(journal) if only is None else [only]
    scopes = scopes_with_memories(journal) if only is None else []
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
