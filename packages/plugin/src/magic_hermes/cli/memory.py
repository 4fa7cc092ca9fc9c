"""`remember`, `forget` and `memories`."""

from __future__ import annotations

import argparse
import re
from typing import Any

from magic_hermes_governor.conversation import timestamp
from magic_hermes_governor.journal import FACT_REF, Fact
from magic_hermes_governor.memory import CATEGORIES, MAX_FACT_CHARS, JournalMemories
from magic_hermes_governor.redaction import mask
from magic_hermes_governor.text import storable

from .context import CommandError, Context, attach
from .options import add_user, scope_of

_MEMORY_NAME = re.compile(rf"#?(\d{{1,15}})|(?=memory){FACT_REF.pattern}")


def configure_remember(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("text", nargs="+", metavar="TEXT", help="one fact")
    parser.add_argument(
        "--category",
        type=lambda typed: typed.upper().replace("-", "_"),
        choices=CATEGORIES,
        default=CATEGORIES[0],
        metavar="NAME",
        help=f"{', '.join(CATEGORIES)} (default: the first)",
    )
    add_user(parser)
    attach(parser, _remember)


def configure_forget(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", help="a memory's number, or its ref")
    add_user(parser)
    attach(parser, _forget)


def configure_memories(parser: argparse.ArgumentParser) -> None:
    add_user(parser)
    attach(parser, _memories)


def _remember(context: Context, arguments: argparse.Namespace) -> None:
    typed = storable(" ".join(arguments.text)).strip()
    if not typed:
        raise CommandError("there is nothing to remember: the text is empty")
    if len(typed) > MAX_FACT_CHARS:
        raise CommandError(f"a memory holds at most {MAX_FACT_CHARS:,} characters; split it")
    scope = scope_of(context, arguments)
    saved = context.profile.memories(scope, lambda: context.writable_journal).write(
        mask(typed), arguments.category
    )
    if mask(typed) != typed:
        context.warn("what looked like a credential was masked")
    context.show(_as_json(saved, scope.key), [f"Remembered in {scope.key}:", _line(saved)])


def _forget(context: Context, arguments: argparse.Namespace) -> None:
    if not (named := _MEMORY_NAME.fullmatch(arguments.id.strip())):
        raise CommandError(f"{arguments.id!r} is not a memory's number or ref")
    scope = scope_of(context, arguments)
    active = context.profile.memories(scope, lambda: context.journal).active()
    meant = (m for m in active if m.ref == named[0] or m.id == int(named[1] or 0))
    if (memory := next(meant, None)) is None:
        raise CommandError(
            f"there is no memory {named[0]} in {scope.key}; see `magic-hermes memories`"
        )
    context.profile.memories(scope, lambda: context.writable_journal).retire([memory.id])
    # The journal's copy has another number, and would return with the embedded backend.
    copies = JournalMemories(context.journal, scope.key).active()
    if same := [copy.id for copy in copies if copy.content == memory.content]:
        JournalMemories(context.writable_journal, scope.key).retire(same)
    context.show(_as_json(memory, scope.key), [f"Forgotten in {scope.key}:", _line(memory)])


def _memories(context: Context, arguments: argparse.Namespace) -> None:
    scope = scope_of(context, arguments)
    memories = sorted(context.profile.memories(scope, lambda: context.journal).active())
    lines = [_line(memory) for memory in memories] or [f"No memories in {scope.key}."]
    context.show([_as_json(memory, scope.key) for memory in memories], lines)


def _as_json(memory: Fact, scope: str) -> dict[str, Any]:
    return {
        "id": memory.id,
        "category": memory.category,
        "text": mask(memory.content),
        "ref": memory.ref,
        "scope": scope,
        "updated": timestamp(memory.updated),
    }


def _line(memory: Fact) -> str:
    return f"#{memory.id} {memory.category} {' '.join(mask(memory.content).split())}"
