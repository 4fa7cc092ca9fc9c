"""ctx_search, ctx_expand and ctx_reduce, on the journal."""

from __future__ import annotations

import re

from ..conversation.backend import ConversationContext, ToolError
from ..search.expand import expand, full_text, pages
from ..search.results import SOURCES, Hit, search
from ..tokens import message_tokens
from .arguments import Arguments

MAX_HITS = 30
MAX_RANGE = 500
_UPSTREAM_SOURCES = ("git_commit", "primer")
_NEIGHBOURS = 2
_PREVIEW_CHARS = 300
_QUESTION_CHARS = 2_000


def ctx_search(context: ConversationContext, arguments: Arguments) -> str:
    query = arguments.text("query", required=True)
    sources = arguments.choices("sources", SOURCES + _UPSTREAM_SOURCES) or SOURCES
    limit = min(arguments.number("limit", 10), MAX_HITS)
    hits = search(
        context.visibility, query, limit=limit, sources=sources, skip=the_question(context)
    )
    found = [f"[{n}] {show_hit(context, hit)}" for n, hit in enumerate(hits, 1)]
    found = found or ["Nothing matches. Try fewer or other words."]
    if unserved := [source for source in sources if source in _UPSTREAM_SOURCES]:
        found.append(f"Not searched, because it needs Magic Context: {', '.join(unserved)}.")
    return "\n\n".join(found)


def the_question(context: ConversationContext) -> set[str]:
    """The user's latest message, which would be the best match for any search that it prompted."""
    transcript = context.transcript
    latest = next((entry for entry in reversed(transcript.entries) if entry.role == "user"), None)
    is_short = latest is not None and len(transcript.read(latest).text) < _QUESTION_CHARS
    return {latest.ref} if latest and is_short else set()


def show_hit(context: ConversationContext, hit: Hit, *, with_ordinal: bool = True) -> str:
    fields = [hit.source]
    if hit.source == "message":
        if hit.session != context.transcript.id:
            fields.append("(earlier conversation)")
        elif with_ordinal:
            last = min(hit.ordinal + _NEIGHBOURS, len(context.transcript.entries))
            fields.append(f"ordinal={hit.ordinal} range={max(hit.ordinal - _NEIGHBOURS, 1)}-{last}")
        fields.append(f"role={hit.role}")
    fields.append(f"ref={hit.ref}" + (f" page={hit.page}" if hit.page > 1 else ""))
    return f"{' '.join(fields)}\n{hit.text}"


def ctx_expand(context: ConversationContext, arguments: Arguments) -> str:
    transcript = context.transcript
    if ref := arguments.text("ref"):
        # The transcript has what a locked or full journal has yet to take.
        own = next((entry for entry in reversed(transcript.entries) if entry.ref == ref), None)
        text = full_text(transcript.read(own)) if own else expand(context.visibility, ref)
        return _page(text, arguments, f'ref="{ref}"')
    if ordinal := arguments.number("message"):
        _check_ordinal(context, ordinal)
        text = full_text(transcript.read(transcript.entries[ordinal - 1]))
        return _page(text, arguments, f"message={ordinal}")
    start, end = arguments.number("start"), arguments.number("end")
    if not start or end < start:
        raise ToolError("give ref, or message, or start and end with 1 <= start <= end")
    _check_ordinal(context, start)
    end = min(end, len(transcript.entries))
    if end - start >= MAX_RANGE:
        raise ToolError(f"a range holds at most {MAX_RANGE} messages; use ctx_search to narrow it")
    verbose = arguments.flag("verbose")
    text = "\n\n".join(_in_range(context, n, verbose) for n in range(start, end + 1))
    return _page(text, arguments, f"start={start}, end={end}" + ", verbose=true" * verbose)


def ctx_reduce(context: ConversationContext, arguments: Arguments) -> str:
    drop = arguments.text("drop")
    if not drop:
        return _largest(context)
    ordinals: set[int] = set()
    for part in re.split(r"[,\s]+", re.sub(r"\s*-\s*", "-", drop.replace("§", "")).strip(", ")):
        bounds = re.fullmatch(r"(\d{1,9})(?:-(\d{1,9}))?", part)
        first, last = (int(bounds[1]), int(bounds[2] or bounds[1])) if bounds else (1, 0)
        if last < first:
            raise ToolError(f'drop takes ordinals and ranges, such as "5,8-12", not {part!r:.40}')
        _check_ordinal(context, first)
        _check_ordinal(context, last)
        ordinals.update(range(first, last + 1))
    entries = context.transcript.entries
    spoken = {n for n in ordinals if entries[n - 1].role == "user"}
    context.governor.reduce(ordinals - spoken)
    kept = " The user's own messages are kept." if spoken else ""
    return f"Folded {len(ordinals - spoken)} messages from the next request on.{kept}"


def _largest(context: ConversationContext) -> str:
    transcript = context.transcript
    unfolded = context.governor.unfolded_ordinals()
    messages = {n: transcript.read(transcript.entries[n - 1]) for n in unfolded[-MAX_RANGE:]}
    sizes = {n: message_tokens(m) for n, m in messages.items() if m.role != "user"}
    largest = sorted(sorted(sizes, key=lambda n: -sizes[n])[:10])
    rows = [f"{n}: {sizes[n]:,} tokens, {full_text(messages[n])[:80]!r}" for n in largest]
    return "\n".join(
        ["Nothing was folded: drop is empty. The largest messages, by ordinal:", *rows]
    )


def _in_range(context: ConversationContext, ordinal: int, verbose: bool) -> str:
    message = context.transcript.read(context.transcript.entries[ordinal - 1])
    text = full_text(message)
    if not verbose and len(text) > _PREVIEW_CHARS and (message.role == "tool" or message.calls):
        text = f"{text[:_PREVIEW_CHARS]}… [ctx_expand(message={ordinal}) has it all]"
    return f"[{ordinal}] {message.role}: {text}"


def _page(text: str, arguments: Arguments, call: str) -> str:
    pieces, number = pages(text), arguments.number("page", 1)
    if number > len(pieces):
        raise ToolError(f"page must be between 1 and {len(pieces)}")
    if len(pieces) == 1:
        return text or "(empty)"
    more = f"; next: ctx_expand({call}, page={number + 1})" if number < len(pieces) else ""
    return f"{pieces[number - 1]}\n[page {number} of {len(pieces)}{more}]"


def _check_ordinal(context: ConversationContext, ordinal: int) -> None:
    count = len(context.transcript.entries)
    if not 0 < ordinal <= count:
        raise ToolError(f"there is no message {ordinal}; ordinals run from 1 to {count}")
