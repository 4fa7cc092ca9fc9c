"""`search` and `expand`."""

from __future__ import annotations

import argparse
import re
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from typing import Any

from magic_hermes_governor.errors import NotFound
from magic_hermes_governor.journal import (
    FACT_REF,
    MESSAGE_REF,
    Fact,
    Facts,
    Journal,
    Visibility,
    conversations_holding,
    holders_of_fact,
)
from magic_hermes_governor.redaction import mask
from magic_hermes_governor.search import Hit, expand, search
from magic_hermes_governor.text import storable

from ..magic_context.memories import as_fact, store_of
from .context import CommandError, Context, attach
from .options import add_user, count, scope_of

_REF = re.compile(f"{MESSAGE_REF.pattern}|{FACT_REF.pattern}")


def configure_search(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("query", nargs="+", metavar="QUERY", help="a few words, or a question")
    parser.add_argument("--session", metavar="ID", help="only this conversation, in any scope")
    parser.add_argument("--limit", type=count, default=10, metavar="N", help="default: 10")
    add_user(parser)
    attach(parser, _search)


def configure_expand(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("ref", metavar="REF", help="from a search, a hint, a stub or a brief")
    attach(parser, _expand)


def _search(context: Context, arguments: argparse.Namespace) -> None:
    query, limit = storable(" ".join(arguments.query)), arguments.limit
    if not query.strip():
        raise CommandError("there is nothing to search for: the query is empty")
    if arguments.session is None:
        hits, place = _search_scope(context, arguments, query)
    else:
        place = context.conversation(arguments.session)
        visibility = Visibility(context.journal, "", place, other_conversations=False)
        hits = search(visibility, query, limit=limit, sources=("note", "message"))
    lines = [line for hit in hits for line in _hit_lines(hit)] or [f"Nothing matches in {place}."]
    context.show([_as_json(hit) for hit in hits], lines)


def _search_scope(
    context: Context, arguments: argparse.Namespace, query: str
) -> tuple[list[Hit], str]:
    scope, limit = scope_of(context, arguments), arguments.limit
    visibility = Visibility(context.journal, scope.key, owner=arguments.user)
    if context.profile.runtime is None:
        return search(visibility, query, limit=limit), scope.key
    messages = search(visibility, query, limit=limit, sources=("message",))
    room = max(limit - len(messages), limit // 3, 1)
    store = context.profile.memories(scope, lambda: context.journal)
    memories = _search_among(store.active(), query, room)
    return (memories + messages)[:limit], scope.key


def _search_among(memories: Sequence[Fact], query: str, limit: int) -> list[Hit]:
    """In a throwaway index of our own kind, so that a query means the same on both backends."""
    with closing(Journal.in_memory()) as journal:
        index = Facts(journal, "memory", "")
        refs = {index.write(memory.content).ref: memory.ref for memory in memories}
        hits = search(Visibility(journal, ""), query, limit=limit, sources=("memory",))
    return [Hit("memory", hit.text, refs[hit.ref]) for hit in hits]


def _as_json(hit: Hit) -> dict[str, Any]:
    return {
        "source": hit.source,
        "session": hit.session or None,
        "ordinal": hit.ordinal or None,
        "role": hit.role or None,
        "text": hit.text,
        "ref": hit.ref,
    }


def _hit_lines(hit: Hit) -> Iterator[str]:
    place = f"{hit.role}, message {hit.ordinal} of {hit.session}" if hit.ordinal else hit.source
    yield f"{hit.ref}  {place}"
    yield from (f"    {line}" for line in hit.text.split("\n"))


def _expand(context: Context, arguments: argparse.Namespace) -> None:
    if not (ref := _REF.fullmatch(arguments.ref.strip(" []"))):
        raise CommandError(f"{arguments.ref!r} is not a ref; `magic-hermes search` prints them")
    text = _from_journal(context.journal, ref)
    if text is None and ref["kind"] == "memory" and (runtime := context.profile.runtime):
        stored = store_of(runtime).memory(int(ref["id"]))
        memory = stored and as_fact("memory", stored)
        text = mask(memory.content) if memory and memory.ref == ref[0] else None
    if text is None:
        raise CommandError(f"{ref[0]} was removed, or belongs to another profile")
    context.show({"ref": ref[0], "text": text}, [text])


def _from_journal(journal: Journal, ref: re.Match[str]) -> str | None:
    """A citation holds in any folder: whoever has the shell can read the whole journal anyway."""
    holders = (
        holders_of_fact(journal, int(ref["id"]))
        if ref["kind"]
        else conversations_holding(journal, ref[0])
    )
    for holder in holders:
        with suppress(NotFound):
            return expand(Visibility(journal, holder, holder), ref[0])
    return None
