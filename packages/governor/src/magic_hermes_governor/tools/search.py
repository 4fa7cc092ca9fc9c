"""The ctx_search tool, whose hits Magic Context's tool also shows."""

from __future__ import annotations

from collections.abc import Collection
from functools import partial
from itertools import zip_longest

from ..errors import ToolError
from ..language.periods import ALL_TIME, Period, period_between
from ..search.hit import Hit, later_lines
from ..search.meaning import SearchOptions
from ..search.search import SOURCES, describe_elsewhere, hits_elsewhere, search
from .tool import NUMBER, TEXT, Arguments, Tool, ToolContext, choice

MAX_HITS = 30
PERIOD_PROPERTIES = {
    "since": {**TEXT, "description": "2026-03-14, yesterday, last week; query may then be empty"},
    "until": TEXT,
}
_UPSTREAM_SOURCES = ("git_commit", "primer")
_NEIGHBOURS = 2
_QUESTION_CHARS = 2_000


def _run(context: ToolContext, arguments: Arguments) -> str:
    query, period = arguments.text("query"), period_of(context, arguments)
    if not query and period == ALL_TIME:
        raise ToolError("query is required, unless since or until is given")
    sources = arguments.choices("sources", SOURCES + _UPSTREAM_SOURCES) or SOURCES
    limit = min(arguments.number("limit", 10), MAX_HITS)
    hits = find(context, query, limit=limit, sources=sources, period=period)
    found = [f"[{n}] {show_hit(context, hit)}" for n, hit in enumerate(hits, 1)]
    found = found or ["Nothing matches. Try fewer or other words."]
    found += later_note(hits)
    if others := elsewhere(context, query, period):
        found.append(others)
    if unserved := [source for source in sources if source in _UPSTREAM_SOURCES]:
        found.append(f"Not searched, because it needs Magic Context: {', '.join(unserved)}.")
    return "\n\n".join(found)


def find(
    context: ToolContext,
    query: str,
    *,
    limit: int,
    sources: Collection[str] = SOURCES,
    period: Period = ALL_TIME,
) -> list[Hit]:
    asked = partial(search, limit=limit, sources=sources, skip=the_question(context), period=period)
    memories = context.memories.active() if "memory" in sources else ()
    hits = asked(context.messages, query, memories=memories, options=context.search)
    if context.off_record:  # scores from two indexes cannot be compared, so the hits take turns
        own = asked(context.off_record, query, options=SearchOptions(context.search.zone))
        hits = [hit for pair in zip_longest(own, hits) for hit in pair if hit][:limit]
    return hits


def later_note(hits: Collection[Hit]) -> list[str]:
    """Tell the model, once, how to read what the hits point to."""
    note = "What was said later may correct a hit: ctx_expand(ref=..., exchange=true) shows it."
    return [note] if any(each.message for hit in hits for each in hit.later) else []


def period_of(context: ToolContext, arguments: Arguments) -> Period:
    return period_between(arguments.text("since"), arguments.text("until"), context.search.zone)


def elsewhere(context: ToolContext, query: str, period: Period = ALL_TIME) -> str:
    """Return a line that names the caller's other scopes with hits, or "" if there are none."""
    counts = hits_elsewhere(context.messages, query, context.search, period)
    return describe_elsewhere(counts) if counts else ""


def the_question(context: ToolContext) -> set[str]:
    """Return the ref of the user's latest message, which would match its own search best."""
    if (transcript := context.transcript) is None:
        return set()
    latest = next((entry for entry in reversed(transcript.entries) if entry.role == "user"), None)
    is_short = latest is not None and len(transcript.read(latest).text) < _QUESTION_CHARS
    return {latest.ref} if latest and is_short else set()


def show_hit(context: ToolContext, hit: Hit, *, with_ordinal: bool = True) -> str:
    fields = [hit.source]
    if hit.source == "checkpoint":
        fields.append("(the assistant's notes on the work up to this message)")
    elif hit.source == "message":
        if context.transcript is None or hit.session != context.transcript.id:
            fields.append("(earlier conversation)")
        elif with_ordinal:
            last = min(hit.ordinal + _NEIGHBOURS, len(context.transcript.entries))
            fields.append(f"ordinal={hit.ordinal} range={max(hit.ordinal - _NEIGHBOURS, 1)}-{last}")
        fields.append(f"role={hit.label}")
    fields.append(f"date={hit.day}")
    fields.append(f"ref={hit.ref}" + (f" page={hit.page}" if hit.page > 1 else ""))
    return "\n".join([" ".join(fields), hit.text, *later_lines(hit)])


CTX_SEARCH = Tool(
    "ctx_search",
    "Search everything said and done here and in earlier conversations, folded or not:"
    " messages, tool output, paths, notes and memories. Use a few distinctive words.",
    {
        "query": TEXT,
        "limit": NUMBER,
        "sources": {"type": "array", "items": choice(("message", "memory", "note"))},
        **PERIOD_PROPERTIES,
    },
    _run,
)
