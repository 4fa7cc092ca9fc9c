"""`remember`, `forget` and `memories`."""

from __future__ import annotations

import argparse
from typing import Any

from magic_hermes_governor.conversation import timestamp
from magic_hermes_governor.journal import Fact, Journal, Visibility
from magic_hermes_governor.memory import (
    CATEGORIES,
    PERSONAL,
    RECENT_DAYS,
    Change,
    MemoryCommands,
    checked_content,
)
from magic_hermes_governor.secrets import mask
from magic_hermes_governor.text import storable
from magic_hermes_governor.viewer import Viewer

from .context import Context, attach
from .options import add_user, count, viewer_of


def configure_remember(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("text", nargs="+", metavar="TEXT", help="one fact")
    kind = parser.add_mutually_exclusive_group()
    kind.add_argument(
        "--category",
        type=lambda typed: typed.upper().replace("-", "_"),
        choices=CATEGORIES,
        default=CATEGORIES[0],
        metavar="NAME",
        help=f"{', '.join(CATEGORIES)} (default: the first)",
    )
    kind.add_argument("--me", action="store_true", help="about you: it holds in every project")
    add_user(parser)
    attach(parser, _remember)


def configure_forget(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", help="a memory's number, or its ref")
    add_user(parser)
    attach(parser, _forget)


def configure_memories(parser: argparse.ArgumentParser) -> None:
    what = parser.add_mutually_exclusive_group()
    what.add_argument("--all", action="store_true", help="forgotten and archived ones too")
    what.add_argument("--history", metavar="ID", help="every version of that memory")
    what.add_argument(
        "--changes",
        type=count,
        nargs="?",
        const=RECENT_DAYS,
        metavar="DAYS",
        help=f"what changed lately, and who did it (default: {RECENT_DAYS} days)",
    )
    what.add_argument("--undo", metavar="ID[.VERSION]", help="take that change back, or its last")
    add_user(parser)
    attach(parser, _memories)


def _remember(context: Context, arguments: argparse.Namespace) -> None:
    typed = storable(" ".join(arguments.text)).strip()
    content = checked_content(typed)  # before the journal is opened, and so created
    viewer = viewer_of(context, arguments)
    context.profile.keep(viewer, context.writable_journal)
    content = Visibility(context.writable_journal, viewer).shown(content)
    commands = _commands(context, viewer, context.writable_journal)
    answer = commands.remember(content, PERSONAL if arguments.me else arguments.category)
    if content != typed:
        context.warn("what looked like a credential was masked")
    context.show(_memory_json(answer.memories[0]), answer.lines)


def _forget(context: Context, arguments: argparse.Namespace) -> None:
    viewer = viewer_of(context, arguments)
    memory = _commands(context, viewer, context.journal).named(arguments.id)
    answer = _commands(context, viewer, context.writable_journal).forget(memory.ref)
    context.show(_memory_json(memory), answer.lines)


def _memories(context: Context, arguments: argparse.Namespace) -> None:
    viewer = viewer_of(context, arguments)
    commands = _commands(context, viewer, context.journal)
    if arguments.undo is not None:
        commands.change_named(arguments.undo)  # a mistake creates no journal
        answer = _commands(context, viewer, context.writable_journal).undo(arguments.undo)
    elif arguments.history is not None:
        answer = commands.history(arguments.history)
    elif arguments.changes:
        answer = commands.recent(arguments.changes)
    else:
        answer = commands.listing(with_forgotten=arguments.all)
    result = [*map(_memory_json, answer.memories), *map(_change_json, answer.changes)]
    context.show(result, answer.lines)


def _commands(context: Context, viewer: Viewer, journal: Journal) -> MemoryCommands:
    store = context.profile.memories(viewer, lambda: journal)
    return MemoryCommands(store, context.profile.search.zone, in_chat=False)


def _memory_json(memory: Fact) -> dict[str, Any]:
    return {
        "id": memory.id,
        "category": memory.category,
        "text": mask(memory.content),
        "ref": memory.ref,
        "scope": memory.holder,
        "updated": timestamp(memory.updated),
        "active": memory.active,
    }


def _change_json(change: Change) -> dict[str, Any]:
    before, after = change
    return {
        "id": after.fact,
        "version": after.number,
        "action": change.action,
        "time": timestamp(after.created),
        "author": after.author or None,
        "session": after.made_in or None,
        "source": after.source or None,
        "category": after.category,
        "text": mask(after.content),
        "was": mask(before.content) if before else None,
    }
