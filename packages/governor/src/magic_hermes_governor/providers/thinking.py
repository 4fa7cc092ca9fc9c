"""Send a signed thinking block only behind the prefix that produced it.

Claude's signature covers the system prompt, the tools, every earlier message and the thinking block
before it. After any edit to those, a request that keeps the block is refused. So we note a hash of
each request, and a reply keeps its thinking only while it follows a request that we noted, and is
itself as the model wrote it.
"""

from __future__ import annotations

import hashlib
import json
import re
from typing import Any

from ..message import is_text_part
from ..thoughts import is_signed, thought_in
from .common import Payload, typed_text

Bindings = dict[str, list[str]]
"""For the hash of a request: that of its last thinking block, then that of its reply, if signed."""

_TAG = re.compile(r"\A§\d+§ ")
_UNSIGNED_FIELDS = {"cache_control", "reasoning", "reasoning_content", "reasoning_details"}
_NOTHING_LEFT = "(thinking left out)"


def with_valid_thinking(
    request: Payload, known: Bindings, *, always_bound: bool = False
) -> tuple[Payload, Bindings]:
    """Return the request without its stale blocks, and the bindings to keep for the next."""
    messages: list[Payload] = request["messages"]
    tools = request.get("tools") or request.get("toolConfig", {}).get("tools") or []
    prefix = hashlib.sha256(_signed_part(request.get("system")))
    prefix.update(b"".join(sorted(map(_signed_part, tools))))
    unbound_from = len(messages) if always_bound else _needed_from(request)
    kept, last_block = [], ""
    bindings: Bindings = {}
    for at, raw in enumerate(messages):
        if raw["role"] == "assistant":
            key, signature = prefix.hexdigest()[:12], _last_signature(raw)
            follows, *seen_as = known.get(key, [""])
            # Once signed, a reply stays untagged even if the host drops its thinking.
            verbatim = _untagged(raw) if signature or seen_as else raw
            own = hashlib.sha256(_signed_part(verbatim)).hexdigest()[:8]
            # Blocks may go from the front of the chain, but not from its middle.
            is_intact = key in known and last_block in ("", follows) and seen_as in ([], [own])
            if (is_intact and (signature or seen_as)) or (signature and at >= unbound_from):
                bindings[key] = [follows if is_intact else last_block, own]
                raw, last_block = verbatim, signature or last_block
            elif signature:
                raw = _without_thinking(raw, is_bedrock="modelId" in request)
        kept.append(raw)
        prefix.update(_signed_part(raw))
    bindings[prefix.hexdigest()[:12]] = [last_block]
    return {**request, "messages": kept}, bindings


def without_signed_thinking(messages: list[Payload]) -> list[Payload]:
    """Drop all signed thinking from chat messages whose final request we will not see."""
    signed = ("reasoning_details", "anthropic_content_blocks")
    return [{key: raw[key] for key in raw if key not in signed} for raw in messages]


def _needed_from(request: Payload) -> int:
    """Return where the open turn starts, if the model has a budget and so needs its thinking."""
    messages = request["messages"]
    thinking = request.get("additionalModelRequestFields", request).get("thinking")
    if not isinstance(thinking, dict) or thinking.get("type") != "enabled":
        return len(messages)
    prompts = (at for at, raw in enumerate(messages) if raw["role"] == "user" and _is_prompt(raw))
    return max(prompts, default=0)


def _is_prompt(raw: Payload) -> bool:
    return not any("toolResult" in block or "tool_use_id" in block for block in _blocks(raw))


def _blocks(raw: Payload) -> list[Any]:
    content = raw.get("content")
    return [*(raw.get("reasoning_details") or ()), *(content if isinstance(content, list) else ())]


def _last_signature(raw: Payload) -> str:
    signed = [t.signature for t in map(thought_in, _blocks(raw)) if t and t.signature]
    return hashlib.sha256(signed[-1].encode()).hexdigest()[:8] if signed else ""


def _untagged(raw: Payload) -> Payload:
    """Remove the number that Magic Context puts before each message."""
    content = raw.get("content")
    if isinstance(content, str):
        return {**raw, "content": _TAG.sub("", content)}
    if isinstance(content, list):
        cut = [b | {"text": _TAG.sub("", b["text"])} if is_text_part(b) else b for b in content]
        return {**raw, "content": cut}
    return raw


def _without_thinking(raw: Payload, *, is_bedrock: bool) -> Payload:
    plain = {key: value for key, value in raw.items() if key != "reasoning_details"}
    if isinstance(content := raw.get("content"), list):
        filler = {"text": _NOTHING_LEFT} if is_bedrock else typed_text(_NOTHING_LEFT)
        plain["content"] = [block for block in content if not is_signed(block)] or [filler]
    return plain


def _signed_part(value: Any) -> bytes:
    return json.dumps(_without_markers(value), sort_keys=True, default=_hashed).encode()


def _without_markers(value: Any) -> Any:
    """Remove cache markers, which move at each request and turn a string into a list."""
    if isinstance(value, list):
        blocks = [_without_markers(b) for b in value if not (is_signed(b) or "cachePoint" in b)]
        return blocks[0] if len(blocks) == 1 and isinstance(blocks[0], str) else blocks
    if not isinstance(value, dict):
        return value
    fields = {key: inner for key, inner in value.items() if key not in _UNSIGNED_FIELDS}
    if fields.keys() == {"type", "text"}:
        return fields["text"]
    if "content" in fields:
        fields["content"] = _without_markers(fields["content"])
    return fields


def _hashed(value: object) -> str:
    return hashlib.sha256(value).hexdigest() if isinstance(value, bytes) else str(value)
