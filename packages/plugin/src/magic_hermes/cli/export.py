"""`magic-hermes export`."""

from __future__ import annotations

import argparse
from collections.abc import Iterator, Sequence

from magic_hermes_governor.journal import Journal
from magic_hermes_governor.transfer import (
    Memories,
    archive,
    conversation_line,
    memories_line,
    read_facts,
    scopes_with_memories,
)

from .context import Context, attach
from .output_file import write_output
from .wording import counted


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", nargs="?", default="-", metavar="FILE", help="default: standard output"
    )
    parser.add_argument("--session", metavar="ID", help="only this conversation, and no memories")
    attach(parser, run)


def run(context: Context, arguments: argparse.Namespace) -> None:
    journal = context.journal
    journal.freeze()
    if arguments.session is None:
        conversations, scopes = (
            archive.conversations(journal),
            scopes_with_memories(journal),
        )
    else:
        conversations, scopes = [context.conversation(arguments.session)], []
    write_output(context, arguments.file, _lines(journal, conversations, scopes))
    if arguments.file != "-":
        what = counted(len(conversations), "conversation")
        if scopes:
            what += f" and the memories of {counted(len(scopes), 'scope')}"
        result = {"path": arguments.file, "sessions": conversations, "scopes": scopes}
        context.show(result, [f"Exported {what} to {arguments.file}"])


def _lines(
    journal: Journal, conversations: Sequence[str], scopes: Sequence[str]
) -> Iterator[bytes]:
    for conversation in conversations:
        yield from conversation_line(archive.read(journal, conversation))
    for scope in scopes:
        yield memories_line(Memories(scope, read_facts(journal, "memory", scope)))
