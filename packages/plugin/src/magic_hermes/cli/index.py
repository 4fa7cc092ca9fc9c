"""`index`: do at once what a running Hermes does in the background."""

from __future__ import annotations

import argparse

from rich.console import Console
from rich.progress import Progress

from magic_hermes_governor.search import index_steps

from .context import CommandError, Context, attach


def configure(parser: argparse.ArgumentParser) -> None:
    attach(parser, _index)


def _index(context: Context, arguments: argparse.Namespace) -> None:
    options, journal = context.profile.search, context.writable_journal
    console, embedded = Console(stderr=True), 0
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task("Indexing", total=options.unembedded(journal) or None)
        for count in index_steps(journal, options.meaning):
            embedded += count
            progress.advance(task, count)
    if options.meaning and options.meaning.problem:
        raise CommandError(f"search by meaning is not available: {options.meaning.problem}")
    state = options.progress(journal)
    context.show({"embedded": embedded, "search": state}, [f"Search: {state}"])
