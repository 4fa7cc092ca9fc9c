"""What Magic Context put in the last request, for `/ctx-why`. The choosing was all its own."""

from __future__ import annotations

import html
import re

from magic_hermes_governor.conversation import listed
from magic_hermes_governor.transcript import Transcript
from magic_hermes_store import StoreReader

from .auto_search import with_hints_changed
from .entries import summarised_count
from .pi_messages import from_pi
from .rendered import INJECTED_MEMORIES, RenderedHistory
from .session import upstream_session_id

_BLOCKS = {
    "project-memory": "Memories of the scope, chosen by Magic Context within its budget",
    "new-memories": "Memories saved since it made that choice",
    "user-profile": "Its profile of you, which all your own conversations share",
}


def explain(transcript: Transcript, rendered: RenderedHistory, store: StoreReader) -> list[str]:
    injected = transcript.state(INJECTED_MEMORIES)
    lines = [line for tag, title in _BLOCKS.items() for line in listed(title, _in(tag, injected))]
    if rendered.render:
        asked = [
            each.message for each in rendered.render.messages if each.message["role"] == "user"
        ]
        prompt = from_pi(asked[-1]).text if asked else ""
        hints = _in("ctx-search-hint", with_hints_changed(prompt, rendered.screened_hint))
        lines += listed("Hints from its automatic search on your message", hints)
    if session := upstream_session_id(transcript):
        seen = store.historian(session)
        if through := summarised_count(seen, transcript.entries):
            lines.append(f"Summaries: {seen.summaries:,} by its historian, of messages 1-{through}")
    return lines


def historian_status(transcript: Transcript, store: StoreReader) -> str:
    """Return the lines that /ctx-status adds on this backend."""
    seen = store.historian(upstream_session_id(transcript) or "")
    backlog = len(transcript.entries) - summarised_count(seen, transcript.entries)
    line = f"Historian: {seen.summaries:,} summaries, {backlog:,} messages not yet summarised"
    if seen.running:
        line += ", running"
    return f"{line}\n`/ctx-status all` adds Magic Context's own report."


def _in(tag: str, text: str) -> list[str]:
    blocks = re.findall(f"<{tag}\\b[^>]*>(.*?)</{tag}>", text, re.DOTALL)
    lines = (line.strip() for block in blocks for line in block.split("\n"))
    return [html.unescape(line) for line in lines if line and not line.startswith("<")]
