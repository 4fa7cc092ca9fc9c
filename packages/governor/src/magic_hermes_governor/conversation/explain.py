"""`/ctx-why`: what the last request was given, and for what reason."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..redaction import mask
from .status import describe_fold, describe_size

if TYPE_CHECKING:
    from .conversation import Conversation

_PARTS = {
    "system": "system prompt",
    "tools": "tool definitions",
    "summary": "summaries",
    "messages": "messages",
    "output": "tool output",
}
CAUSES = {
    "target": "the request had grown past its target size",
    "window": "the request would not have fitted the model's window",
    "overflow": "the provider refused a request as too long",
    "compress": "/compress asked for it",
    "flush": "/ctx-flush asked for it",
    "ctx_reduce": "the model was done with some messages",
    "rewind": "folded messages were taken back",
    "summary": "Magic Context brought in a new summary or new memories",
    "drop": "Magic Context dropped content that was done with",
    "released": "Magic Context had caught up",
    "forget": "something that was being shown had been forgotten",
    "scope": "the scope had changed",
}


def explain(conversation: Conversation) -> str:
    transcript = conversation.transcript
    if (request := transcript.last_event("request")) is None:
        return "No request has been answered in this conversation yet."
    sizes = request.body["parts"]
    parts = ", ".join(f"{_PARTS.get(part, part)} {n:,}" for part, n in sizes.items() if n)
    lines = [
        f"The last request: {describe_size(request.body)}",
        f"  {parts}",
        f"Scope: {conversation.context.scope}",
        *conversation.backend.explain(),
    ]
    if fold := transcript.last_event("fold"):
        reason = CAUSES.get(fold.body["cause"], "")
        lines.append(f"Last fold: at message {fold.body['ordinal']:,}, {describe_fold(fold.body)}")
        lines += [f"  because {reason}"] * bool(reason)
    else:
        lines.append("Last fold: none")
    return mask("\n".join(lines))
