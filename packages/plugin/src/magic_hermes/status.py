"""What each request was made of, and how a conversation stands."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from magic_hermes_governor.journal.transcript import Transcript
from magic_hermes_governor.tokens import message_tokens, text_tokens

from .model import Usage

if TYPE_CHECKING:
    from .conversation import Prepared


def request_event(backend: str, sent: Prepared, usage: Usage) -> dict[str, Any]:
    fitted = sent.fitted
    parts = {"system": text_tokens(fitted.system), "tools": sent.budget.tools}
    parts |= {"summary": 0, "messages": 0, "output": 0}
    for message, position, _ in fitted.items:
        part = "output" if message.role == "tool" else "messages" if position else "summary"
        parts[part] += message_tokens(message)
    tokens = usage.prompt or fitted.tokens
    scale = tokens / max(sum(parts.values()), 1)
    return {
        "backend": backend,
        "ordinal": len(sent.request.history.entries),
        "window": sent.budget.window,
        "tokens": tokens,
        "cached": usage.cache_read,
        "parts": {name: round(estimate * scale) for name, estimate in parts.items()},
    }


def describe_status(transcript: Transcript, backend: str) -> str:
    lines = [f"Backend: {backend}", f"Scope: {transcript.scope}"]
    lines.append(f"Messages: {len(transcript.entries):,} in the journal")
    if requests := transcript.events("request"):
        last = requests[-1].body
        lines.append(
            f"Last request: {last['tokens']:,} of {last['window']:,} tokens"
            f" ({last['tokens'] / last['window']:.0%}), {last['cached']:,} cached"
        )
    folds = [event.body for event in transcript.events("fold")]
    lines.append(
        f"Folds: {len(folds)}" + (f", the last {describe_fold(folds[-1])}" if folds else "")
    )
    if notices := transcript.events("notice"):
        lines.append(f"Last notice: {notices[-1].body['text']}")
    return "\n".join(lines)


def describe_fold(receipt: dict[str, Any]) -> str:
    return (
        f"from {receipt['tokens_before']:,} to {receipt['tokens_after']:,} tokens"
        f" (cause: {receipt['cause']})"
    )
