"""The ctx_expand tool, which reads folded or cited content again."""

from __future__ import annotations

from typing import Any

from ..errors import ToolError
from ..message import Message
from ..search.exchange import exchange
from ..search.expand import expand, full_text, pages
from .tool import NUMBER, Arguments, Tool, ToolContext

MAX_RANGE = 500
REF_PROPERTIES: dict[str, Any] = {
    "ref": {"type": "string", "description": "From a folded stub or a search hit."},
    "exchange": {"type": "boolean", "description": "Also show the turns that followed."},
    "page": {"type": "number", "description": "Of long content, from 1."},
}
_PREVIEW_CHARS = 300


def _run(context: ToolContext, arguments: Arguments) -> str:
    if (ref := arguments.text("ref")) and arguments.flag("exchange"):
        own = context.off_record
        messages = own if own and own.get(ref) else context.messages.for_recall
        text = exchange(messages, ref, context.search.zone)
        return _page(text, arguments, f'ref="{ref}", exchange=true')
    if ref:
        return _page(_by_ref(context, ref), arguments, f'ref="{ref}"')
    if ordinal := arguments.number("message"):
        text = full_text(context.holding(ordinal).message(ordinal))
        return _page(text, arguments, f"message={ordinal}")
    start, end = arguments.number("start"), arguments.number("end")
    if not start or end < start:
        raise ToolError("give ref, or message, or start and end with 1 <= start <= end")
    transcript = context.holding(start)
    end = min(end, len(transcript.entries))
    if end - start >= MAX_RANGE:
        raise ToolError(f"a range holds at most {MAX_RANGE} messages; use ctx_search to narrow it")
    verbose = arguments.flag("verbose")
    text = "\n\n".join(_in_range(transcript.message(n), n, verbose) for n in range(start, end + 1))
    call = f"start={start}, end={end}" + (", verbose=true" if verbose else "")
    return _page(text, arguments, call)


def _by_ref(context: ToolContext, ref: str) -> str:
    if transcript := context.transcript:  # it has what a locked or full journal has yet to take
        for entry in reversed(transcript.entries):
            if entry.ref == ref:
                return full_text(transcript.read(entry))
    return expand(context.messages.for_recall, ref)


def _in_range(message: Message, ordinal: int, verbose: bool) -> str:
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


CTX_EXPAND = Tool(
    "ctx_expand",
    "Read folded content again, exactly. Give a ref, or one ordinal as message, or start and"
    " end for a range; a range shortens tool output unless verbose is true.",
    {
        **REF_PROPERTIES,
        "message": NUMBER,
        "start": NUMBER,
        "end": NUMBER,
        "verbose": {"type": "boolean"},
    },
    _run,
)
