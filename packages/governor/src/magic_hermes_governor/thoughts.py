"""The thinking in an assistant's message, as Hermes stores it or any provider is sent it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from .message import Message

_SIGNED_TYPES = ("thinking", "redacted_thinking", "reasoning.text", "reasoning.encrypted")


class Thought(NamedTuple):
    text: str
    signature: str = ""


def thought_in(block: object) -> Thought | None:
    """Read the thinking in a content block, or in an entry of `reasoning_details`."""
    if not isinstance(block, Mapping):
        return None
    if isinstance(content := block.get("reasoningContent"), Mapping):
        said = content.get("reasoningText") or {"signature": content.get("redactedContent")}
    elif block.get("type") in _SIGNED_TYPES:
        said = block
    else:
        return None
    text = said.get("thinking") or said.get("text") or ""
    return Thought(str(text), str(said.get("signature") or said.get("data") or ""))


def is_signed(block: object) -> bool:
    return bool((thought := thought_in(block)) and thought.signature)


def thoughts(message: Message) -> list[Thought]:
    source = getattr(message.source, "content", message.source)
    raw = source if isinstance(source, Mapping) else {"reasoning_details": source}
    blocks = raw.get("reasoning_details")
    if isinstance(blocks, list) and (found := list(filter(None, map(thought_in, blocks)))):
        return found
    text = raw.get("reasoning_content") or raw.get("reasoning")
    return [Thought(text)] if isinstance(text, str) and text.strip() else []


def reasoning_fields(message: Message) -> dict[str, Any]:
    """Return the fields that keep the thinking of a message seen only on the wire."""
    blocks = [
        {"type": "thinking", "thinking": text, "signature": signature}
        for text, signature in thoughts(message)
    ]
    return {"reasoning_details": blocks} if blocks else {}
