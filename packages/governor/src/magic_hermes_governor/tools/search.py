"""ctx_search."""

from __future__ import annotations

from ..search.results import SOURCES, Hit, search
from .arguments import Arguments
from .tool import NUMBER, TEXT, Tool, ToolContext, choice

MAX_HITS = 30
_UPSTREAM_SOURCES = ("git_commit", "primer")
_NEIGHBOURS = 2
_QUESTION_CHARS = 2_000


def _run(context: ToolContext, arguments: Arguments) -> str:
    query = arguments.text("query", required=True)
    sources = arguments.choices("sources", SOURCES + _UPSTREAM_SOURCES) or SOURCES
    limit, skip = min(arguments.number("limit", 10), MAX_HITS), the_question(context)
    hits = search(context.visibility, query, limit=limit, sources=sources, skip=skip)
    found = [f"[{n}] {show_hit(context, hit)}" for n, hit in enumerate(hits, 1)]
    found = found or ["Nothing matches. Try fewer or other words."]
    if unserved := [source for source in sources if source in _UPSTREAM_SOURCES]:
        found.append(f"Not searched, because it needs Magic Context: {', '.join(unserved)}.")
    return "\n\n".join(found)


def the_question(context: ToolContext) -> set[str]:
    """The user's latest message, which would be the best match for any search that it prompted."""
    if (transcript := context.transcript) is None:
        return set()
    latest = next((entry for entry in reversed(transcript.entries) if entry.role == "user"), None)
    is_short = latest is not None and len(transcript.read(latest).text) < _QUESTION_CHARS
    return {latest.ref} if latest and is_short else set()


def show_hit(context: ToolContext, hit: Hit, *, with_ordinal: bool = True) -> str:
    fields = [hit.source]
    if hit.source == "message":
        if context.transcript is None or hit.session != context.transcript.id:
            fields.append("(earlier conversation)")
        elif with_ordinal:
            last = min(hit.ordinal + _NEIGHBOURS, len(context.transcript.entries))
            fields.append(f"ordinal={hit.ordinal} range={max(hit.ordinal - _NEIGHBOURS, 1)}-{last}")
        fields.append(f"role={hit.role}")
    fields.append(f"ref={hit.ref}" + (f" page={hit.page}" if hit.page > 1 else ""))
    return f"{' '.join(fields)}\n{hit.text}"


CTX_SEARCH = Tool(
    "ctx_search",
    "Search everything said and done here and in earlier conversations, folded or not:"
    " messages, tool output, paths, notes and memories. Use a few distinctive words.",
    {
        "query": TEXT,
        "limit": NUMBER,
        "sources": {"type": "array", "items": choice(("message", "memory", "note"))},
    },
    _run,
)
