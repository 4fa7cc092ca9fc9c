"""Mend a model's reply before Hermes shows and stores it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from magic_hermes_governor.journal import result_fingerprint
from magic_hermes_governor.providers import unused_id
from magic_hermes_governor.transcript import Transcript

from .tags import strip_tags


def mend(reply: Any, transcript: Transcript) -> None:
    if isinstance(reply.content, str) and "§" in reply.content:
        reply.content = strip_tags(reply.content)
        for item in getattr(reply, "codex_message_items", None) or ():
            for part in item["content"]:
                part["text"] = strip_tags(part["text"])
    if reply.tool_calls:
        _make_ids_unique(reply.tool_calls, transcript)


def _make_ids_unique(calls: Sequence[Any], transcript: Transcript) -> None:
    """Hermes would leave a call unsent whose id it has seen before."""
    taken = {entry.fingerprint for entry in transcript.entries}
    for call in filter(lambda call: call.id, calls):
        call.id = unused_id(call.id, lambda each: result_fingerprint(each) in taken)
        taken.add(result_fingerprint(call.id))
