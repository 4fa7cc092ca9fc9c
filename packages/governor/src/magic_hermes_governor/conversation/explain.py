"""`/ctx-why`: what the last request was given, and for what reason."""

from __future__ import annotations

from ..recap.handoffs import CONTINUES
from ..secrets.redaction import mask
from ..text import printable
from ..transcript.transcript import Transcript
from ..viewer import Viewer
from .backend import Backend
from .context import SCOPE_SHOWN
from .status import describe_fold, describe_size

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
    "forget": "something that was being shown had been forgotten or corrected",
    "resume": "memories had changed since the conversation was last open",
    "instructions": "the work went back to a folder whose instructions had been folded",
    "upgrade": "the digest was an earlier release's",
    "repaired": "an earlier release had folded far too much",
    "images": "the request held more images than the provider takes",
    "scope": "the scope had changed",
    "continue": "/ctx-continue brought in a brief",
}


def explain(transcript: Transcript, viewer: Viewer, backend: Backend) -> str:
    if (request := transcript.last_event("request")) is None:
        return "No request has been answered in this conversation yet."
    sizes = request.body["parts"]
    parts = ", ".join(f"{_PARTS.get(part, part)} {n:,}" for part, n in sizes.items() if n)
    lines = [
        f"The last request: {describe_size(request.body)}",
        f"  {parts}",
        f"Scope: {viewer.describe_scope()}",
    ]
    if transcript.state(SCOPE_SHOWN) in (None, viewer.scope.key):
        if source := transcript.state(CONTINUES).get("source"):
            lines.append(f"Goes on from {source}, whose brief is in the system prompt")
        lines += backend.explain()
    else:  # it may have other readers now
        lines.append("That request was made in another scope, so what it held is not shown.")
    if fold := transcript.last_event("fold"):
        lines.append(f"Last fold: at message {fold.body['ordinal']:,}, {describe_fold(fold.body)}")
        if reason := CAUSES.get(fold.body["cause"]):
            lines.append(f"  because {reason}")
    else:
        lines.append("Last fold: none")
    return printable(mask("\n".join(lines)))
