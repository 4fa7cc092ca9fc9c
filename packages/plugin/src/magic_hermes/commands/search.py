"""`search` and `expand`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from magic_hermes_governor.errors import NotFound
from magic_hermes_governor.journal import (
    FACT_REF,
    MESSAGE_REF,
    Fact,
    Journal,
    Messages,
    conversations_holding,
    holders_of_fact,
    only_match,
    refs_starting_with,
)
from magic_hermes_governor.language import ALL_TIME, period_between
from magic_hermes_governor.search import (
    Hit,
    describe_elsewhere,
    expand,
    hit_lines,
    hits_elsewhere,
    search,
)
from magic_hermes_governor.secrets import mask
from magic_hermes_governor.viewer import Scope, ScopeKey, Viewer

from ..magic_context.memories import as_fact, store_of
from .caller import Caller
from .command import (
    USER,
    CommandError,
    CommandSpec,
    Option,
    Options,
    Result,
    Text,
    UsageError,
    read_count,
)

_HITS = 10
_HITS_IN_CHAT = 5
_FEW_MESSAGES = 20  # a turn's worth, which a running Hermes is about to embed
_REF = re.compile(f"{MESSAGE_REF.pattern}|{FACT_REF.pattern}")


def _search(caller: Caller, options: Options) -> Result:
    query, tuning = options.query or "", caller.profile.search
    period = period_between(options.since, options.until, tuning.zone)
    if options.query is None and period == ALL_TIME:
        raise UsageError("give a QUERY, --since or --until")
    if not query.strip() and period == ALL_TIME:
        raise CommandError("there is nothing to search for: the query is empty")
    messages, memories, place = _range(caller, options)
    limit = options.limit or (_HITS_IN_CHAT if caller.chat else _HITS)
    hits = search(messages, query, limit=limit, memories=memories, options=tuning, period=period)
    if not caller.chat:  # a running Hermes makes the vectors itself
        _warn_of_vectors(caller)

    def lines() -> Iterator[str]:
        yield from [line for hit in hits for line in hit_lines(hit)] or [
            f"Nothing matches in {place}."
        ]
        if options.session is None and (counts := hits_elsewhere(messages, query, tuning, period)):
            yield describe_elsewhere(counts)

    return Result([_as_json(hit) for hit in hits], lines())


SEARCH = CommandSpec(
    _search,
    [
        Text("query", "a few words, or a question", "QUERY", has_words=True),
        Option(
            "--session", "only this conversation, in any scope", "ID", exclusive=True, only="shell"
        ),
        Option("--all", "every scope, not only this folder's", exclusive=True),
        Option("--since", "such as 2026-03-14, or yesterday", "DATE", default=""),
        Option("--until", "such as last week", "DATE", default=""),
        Option("--limit", f"default: {_HITS}, and in a chat {_HITS_IN_CHAT}", "N", read_count),
        USER,
    ],
)


def _range(caller: Caller, options: Options) -> tuple[Messages, list[Fact], str]:
    """Return the messages and the memories to search, and a name for them."""
    if options.session is not None:
        session = caller.find_conversation(options.session)
        viewer = replace(caller.viewer, conversation=session, extent="conversation")
        return Messages(caller.journal, viewer), [], session
    messages = Messages(caller.journal, replace(caller.viewer, exact=not caller.chat))
    memories = caller.memories(caller.journal).active()
    if options.all:
        return messages.everywhere(), memories, "any scope"
    return messages, memories, caller.viewer.scope.key


def _warn_of_vectors(caller: Caller) -> None:
    search = caller.profile.search
    if search.meaning and search.meaning.problem:
        caller.warn(f"searched by words only: {search.meaning.problem}")
    elif (waiting := search.unembedded(caller.journal)) > _FEW_MESSAGES:
        caller.warn(f"{waiting:,} messages have no vectors yet; `magic-hermes index` makes them")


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


def _expand(caller: Caller, options: Options) -> Result:
    typed = options.ref.strip(" []")
    typed = only_match(typed, refs_starting_with(caller.journal, typed)) or typed
    if not (ref := _REF.fullmatch(typed)):
        raise CommandError(f"{options.ref!r} is not a ref; `magic-hermes search` prints them")
    text = _from_journal(caller.journal, ref)
    if text is None and ref["kind"] == "memory" and (runtime := caller.profile.runtime):
        stored = store_of(runtime).memory(int(ref["id"]))
        memory = stored and as_fact("memory", stored)
        text = mask(memory.content) if memory and memory.ref == ref[0] else None
    if text is None:
        raise CommandError(f"{ref[0]} was removed, or belongs to another profile")
    return Result({"ref": ref[0], "text": text}, [text])


EXPAND = CommandSpec(
    _expand, [Text("ref", "from a search, a hint, a stub or a brief", "REF", required=True)]
)


def _from_journal(journal: Journal, ref: re.Match[str]) -> str | None:
    """Expand a ref from any scope, as whoever has the shell can read the whole journal anyway."""
    holders = (
        holders_of_fact(journal, int(ref["id"]))
        if ref["kind"]
        else conversations_holding(journal, ref[0])
    )
    for holder in holders:
        with suppress(NotFound):
            return expand(
                Messages(
                    journal,
                    Viewer(Scope(ScopeKey(holder), Path()), conversation=holder, exact=True),
                ),
                ref[0],
            )
    return None
