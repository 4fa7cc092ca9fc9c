"""`index` and `repair`."""

from __future__ import annotations

from rich.console import Console
from rich.progress import Progress

from magic_hermes_governor.repair import examine, repair_file
from magic_hermes_governor.search import index_steps

from ..commands.caller import Caller
from ..commands.command import (
    CommandError,
    CommandSpec,
    Options,
    Result,
)


def _index(caller: Caller, _: Options) -> Result:
    """Do at once what a running Hermes does in the background."""
    search, journal = caller.profile.search, caller.writable_journal
    console, embedded = Console(stderr=True), 0
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task("Indexing", total=search.unembedded(journal) or None)
        for count in index_steps(journal, search.meaning):
            embedded += count
            progress.advance(task, count)
    if search.meaning and search.meaning.problem:
        raise CommandError(f"search by meaning is not available: {search.meaning.problem}")
    state = search.progress(journal)
    return Result({"embedded": embedded, "search": state}, [f"Search: {state}"])


INDEX = CommandSpec(_index)


def _repair(caller: Caller, _: Options) -> Result:
    path = caller.journal_path
    if not (path.exists() and examine(path).problem):
        return Result({"damaged": False}, ["There is nothing to repair."])
    done = repair_file(path, redact=caller.settings.redact)
    result = {"damaged": True, **done.messages._asdict(), "kept": done.kept and str(done.kept)}
    return Result(result, [str(done)])


REPAIR = CommandSpec(_repair)
