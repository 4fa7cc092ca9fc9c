"""`search` and `expand`."""

from __future__ import annotations

import argparse
import re
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from magic_hermes_governor.errors import NotFound
from magic_hermes_governor.journal import (
    FACT_REF,
    MESSAGE_REF,
    Fact,
    Journal,
    Visibility,
    conversations_holding,
    holders_of_fact,
)
from magic_hermes_governor.language import ALL_TIME, period_between
from magic_hermes_governor.search import (
    Hit,
    describe_elsewhere,
    expand,
    hit_lines,
    hits_elsewhere,
    is_miss,
    search_with_sequels,
)
from magic_hermes_governor.secrets import mask
from magic_hermes_governor.text import storable
from magic_hermes_governor.viewer import Scope, ScopeKey, Viewer

from ..magic_context.memories import as_fact, store_of
from .context import CommandError, Context, attach
from .options import add_user, count, viewer_of

_FEW_MESSAGES = 20  # a turn's worth, which a running Hermes is about to embed
_REF = re.compile(f"{MESSAGE_REF.pattern}|{FACT_REF.pattern}")


def configure_search(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("query", nargs="*", metavar="QUERY", help="a few words, or a question")
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--session", metavar="ID", help="only this conversation, in any scope")
    where.add_argument("--all", action="store_true", help="every scope, not only this folder's")
    for bound, example in (("--since", "2026-03-14, or yesterday"), ("--until", "last week")):
        parser.add_argument(bound, default="", metavar="DATE", help=f"such as {example}")
    parser.add_argument("--limit", type=count, default=10, metavar="N", help="default: 10")
    add_user(parser)
    attach(parser, partial(_search, parser))


def configure_expand(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("ref", metavar="REF", help="from a search, a hint, a stub or a brief")
    attach(parser, _expand)


def _search(
    parser: argparse.ArgumentParser, context: Context, arguments: argparse.Namespace
) -> None:
    query, options = storable(" ".join(arguments.query)), context.profile.search
    period = period_between(arguments.since, arguments.until, options.zone)
    if not arguments.query and period == ALL_TIME:
        parser.error("give a QUERY, --since or --until")
    if not query.strip() and period == ALL_TIME:
        raise CommandError("there is nothing to search for: the query is empty")
    visibility, memories, place = _range(context, arguments)
    hits = search_with_sequels(
        visibility, query, limit=arguments.limit, memories=memories, options=options, period=period
    )
    lines = [line for hit in hits for line in hit_lines(hit)] or [f"Nothing matches in {place}."]
    looks_further = is_miss(hits) and not context.as_json and arguments.session is None
    if looks_further and (counts := hits_elsewhere(visibility, query, options, period)):
        lines.append(describe_elsewhere(counts))
    if options.meaning and options.meaning.problem:
        context.warn(f"searched by words only: {options.meaning.problem}")
    elif (waiting := options.unembedded(context.journal)) > _FEW_MESSAGES:
        context.warn(f"{waiting:,} messages have no vectors yet; `magic-hermes index` makes them")
    context.show([_as_json(hit) for hit in hits], lines)


def _range(context: Context, arguments: argparse.Namespace) -> tuple[Visibility, list[Fact], str]:
    """What to search, and its name."""
    if arguments.session is not None:
        session = context.conversation(arguments.session)
        return (
            Visibility(
                context.journal,
                replace(context.viewer, conversation=session, extent="conversation"),
            ),
            [],
            session,
        )
    viewer = viewer_of(context, arguments)
    visibility = Visibility(context.journal, replace(viewer, exact=True))
    memories = context.profile.memories(viewer, lambda: context.journal).active()
    if arguments.all:
        return visibility.everywhere(), memories, "any scope"
    return visibility, memories, viewer.scope.key


def _as_json(hit: Hit) -> dict[str, Any]:
    return {
        "source": hit.source,
        "session": hit.session or None,
        "ordinal": hit.ordinal or None,
        "role": hit.role or None,
        "text": hit.text,
        "ref": hit.ref,
        "date": hit.day,
        "label": hit.label,
        "found_by": hit.found_by,
        "afterwards": [_as_json(later) for later in hit.later],
    }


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
            return expand(
                Visibility(
                    journal,
                    Viewer(Scope(ScopeKey(holder), Path()), conversation=holder, exact=True),
                ),
                ref[0],
            )
    return None
