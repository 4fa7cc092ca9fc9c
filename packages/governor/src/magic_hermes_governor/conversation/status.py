"""Report how a conversation stands, and explain what its last request was given."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime, timezone
from typing import Any

from ..journal.tables import Event
from ..recap.handoffs import CONTINUES
from ..secrets.redaction import mask
from ..text import printable
from ..transcript.transcript import Transcript
from ..viewer import Viewer
from .backend import Backend
from .context import SCOPE_SHOWN
from .cost import cost_of, describe_parts, describe_total

Json = dict[str, Any]


def status_of(transcript: Transcript, backend: str, search: str = "") -> Json:
    """Gather a conversation's status from the journal. The caller may fill in `historian`."""
    request, notice = transcript.last_event("request"), transcript.last_event("notice")
    folds, runs = transcript.events("fold"), transcript.events("background")
    faults = [event for event in [*runs, transcript.last_event("error")] if event]
    errors = [(event.created, event.body["error"]) for event in faults if event.body.get("error")]
    return {
        "backend": backend,
        "scope": transcript.scope,
        "session": transcript.id or None,
        "messages": len(transcript.entries),
        "pressure": _pressure(request.body) if request else None,
        "folds": len(folds),
        "last_fold": fold_summary(folds[-1].created, folds[-1].body) if folds else None,
        "checkpoints": _checkpoints(transcript, runs),
        "search": search,
        "historian": None,
        "last_error": dated(*max(errors)) if errors else None,
        "last_notice": dated(notice.created, notice.body["text"]) if notice else None,
        "background": _spending(runs),
        "cost": cost_of(transcript.events("request"), runs) if request else None,
    }


def describe_status(status: Json) -> str:
    lines = [f"Backend: {status['backend']}", f"Scope: {status['scope']}"]
    if status["session"] is None:
        return "\n".join([*lines, "No conversation yet."])
    lines += [f"Session: {status['session']}", f"Messages: {status['messages']:,} in the journal"]
    if last := status["pressure"]:
        lines.append(f"Last request: {describe_size(last)}")
    if cost := status["cost"]:
        lines += [f"Cost: {describe_total(cost)}", f"  {describe_parts(cost)}"]
    last_fold = f", the last {describe_fold(status['last_fold'])}" if status["folds"] else ""
    lines.append(f"Folds: {status['folds']}{last_fold}")
    if checkpoints := status["checkpoints"]:
        lines.append(
            f"Checkpoints: {checkpoints['written']:,} of {checkpoints['runs']:,} written,"
            f" {checkpoints['input_tokens']:,} tokens in and {checkpoints['output_tokens']:,} out"
        )
    if status["search"]:
        lines.append(f"Search: {status['search']}")
    if historian := status["historian"]:
        lines.append(
            f"Historian: {historian['summaries']:,} summaries, {historian['backlog']:,} messages"
            f" not yet summarised{', running' if historian['running'] else ''}"
        )
    if (spent := status["background"])["runs"]:
        lines.append(
            f"Background: {spent['runs']:,} runs, {spent['input_tokens']:,} tokens in"
            f" and {spent['output_tokens']:,} out"
        )
    for label, said in (("error", status["last_error"]), ("notice", status["last_notice"])):
        if said:
            lines.append(f"Last {label}: {said['text']} ({said['time']})")
    return "\n".join(lines)


def describe_size(request: Json) -> str:
    return (
        f"{request['tokens']:,} of {request['window']:,} tokens"
        f" ({_pressure(request)['share']:.0%}), {request['cached']:,} cached"
    )


def describe_fold(receipt: Json) -> str:
    return (
        f"from {receipt['tokens_before']:,} to {receipt['tokens_after']:,} tokens"
        f" (cause: {receipt['cause']})"
    )


def fold_summary(created: float, receipt: Json) -> Json:
    named = ("cause", "ordinal", "tokens_before", "tokens_after")
    return {"time": timestamp(created), **{name: receipt[name] for name in named}}


def dated(created: float, text: str) -> Json:
    return {"time": timestamp(created), "text": mask(text)}


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")


def _pressure(request: Json) -> Json:
    sizes = {name: request[name] for name in ("tokens", "window", "cached")}
    return {**sizes, "share": round(request["tokens"] / max(request["window"], 1), 3)}


def _checkpoints(transcript: Transcript, runs: Sequence[Event]) -> Json | None:
    own = [run for run in runs if run.body.get("task") == "checkpoint"]
    return {"written": len(transcript.events("checkpoint")), **_spending(own)} if own else None


def _spending(runs: Sequence[Event]) -> Json:
    return {
        "runs": len(runs),
        "input_tokens": sum(_spent(run.body, "input", "cache_read", "cache_write") for run in runs),
        "output_tokens": sum(_spent(run.body, "output") for run in runs),
    }


def _spent(run: Json, *counts: str) -> int:
    return sum(int(run.get(count) or 0) for count in counts)


_PARTS = {
    "system": "system prompt",
    "tools": "tool definitions",
    "summary": "summaries",
    "messages": "messages",
    "output": "tool output",
}
CAUSES = {
    "target": "carrying old messages had come to cost more than a fold, or passed target_tokens",
    "pause": "the provider's cache had expired, so the fold was free",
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
    "pin": "a memory had been pinned",
    "resume": "memories had changed since the conversation was last open",
    "instructions": "the work went back to a folder whose instructions had been folded",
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
