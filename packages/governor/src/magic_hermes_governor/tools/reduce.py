"""The ctx_reduce tool, with which the model folds messages that it is done with."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ..errors import ToolError
from ..search.expand import full_text
from ..tokens import message_tokens
from ..transcript.transcript import Transcript
from .expand import MAX_RANGE
from .tool import Arguments, Tool, ToolContext


def _run(context: ToolContext, arguments: Arguments) -> str:
    if (governor := context.governor) is None:
        raise ToolError("there is no request to shrink outside a conversation")
    if not (drop := arguments.text("drop")):
        transcript = context.holding()
        return f"{fullness(transcript)}\n{_largest(transcript, governor.unfolded_ordinals())}"
    ordinals: set[int] = set()
    for part in re.split(r"[,\s]+", re.sub(r"\s*-\s*", "-", drop.replace("§", "")).strip(", ")):
        bounds = re.fullmatch(r"(\d{1,9})(?:-(\d{1,9}))?", part)
        first, last = (int(bounds[1]), int(bounds[2] or bounds[1])) if bounds else (1, 0)
        if last < first:
            raise ToolError(f'drop takes ordinals and ranges, such as "5,8-12", not {part!r:.40}')
        entries = context.holding(first, last).entries
        ordinals.update(range(first, last + 1))
    spoken = {n for n in ordinals if entries[n - 1].role == "user"}
    governor.reduce(ordinals - spoken)
    kept = " The user's own messages are kept." if spoken else ""
    return f"Folded {len(ordinals - spoken)} messages from the next request on.{kept}"


def fullness(transcript: Transcript) -> str:
    """Tell the model how full its context is."""
    if (request := transcript.last_event("request")) is None:
        return "The size of your context is not known yet."
    tokens, window = request.body["tokens"], request.body["window"]
    return (
        f"Your context holds {tokens:,} of {window:,} tokens ({tokens / max(window, 1):.0%})."
        " Old content is folded automatically, so never cut work short to save room."
    )


def _largest(transcript: Transcript, unfolded: Sequence[int]) -> str:
    messages = {n: transcript.message(n) for n in unfolded[-MAX_RANGE:]}
    sizes = {n: message_tokens(m) for n, m in messages.items() if m.role != "user"}
    largest = sorted(sorted(sizes, key=lambda n: -sizes[n])[:10])
    rows = [f"{n}: {sizes[n]:,} tokens, {full_text(messages[n])[:80]!r}" for n in largest]
    heading = "Nothing was folded: drop is empty. The largest messages, by ordinal:"
    return "\n".join([heading, *rows])


CTX_REDUCE = Tool(
    "ctx_reduce",
    "Fold large messages that you are done with; they stay searchable. An empty drop says how"
    " full your context is, and lists the largest with their ordinals. Drop many at once: each"
    " call costs the prompt cache.",
    {"drop": {"type": "string", "description": 'Ordinals and ranges, such as "5,8-12".'}},
    _run,
)
