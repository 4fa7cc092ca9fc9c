"""Claude's signed thinking, by the published rules of preserved thinking.

A signature records the system prompt, the set of tools, all that precedes its block, and the
thinking block before it; here also its own message's text, which must be sent back as it came.
Cache markers, a string for one text block, outer whitespace, and blocks
dropped from the front of the chain are not edits.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator
from typing import Any

from .openai import Json, text_of

_BOUND_ELSEWHERE = (
    "messages.{}: Invalid `signature` in `thinking` block."
    " The block is bound to a different conversation."
)


def sign(body: Json, text: str) -> str:
    """For a block that opens the reply to this request."""
    *blocks, (_, _, prefix) = _walk(body)
    return f"{prefix}.{_digest(blocks[-1][1]) if blocks else ''}.{_digest(text.strip())}"


def stale_block_in(body: Json) -> str:
    previous = ""
    for at, signature, prefix in list(_walk(body))[:-1]:
        bound_to, follows, text = signature.split(".")
        if text != _digest(text_of(body["messages"][at]["content"]).strip()):
            return "`thinking` blocks in the latest assistant message cannot be modified."
        if bound_to != prefix or (previous and follows != _digest(previous)):
            return _BOUND_ELSEWHERE.format(at)
        previous = signature
    return ""


def _walk(body: Json) -> Iterator[tuple[int, str, str]]:
    """Each thinking block's message, signature and actual prefix; and last, the whole prefix."""
    tools = sorted(map(_plain, body.get("tools") or []), key=lambda tool: tool["name"])
    prefix = _digest([_blocks(body.get("system") or []), tools])
    for at, message in enumerate(body["messages"]):
        for block in _blocks(message["content"]):
            if block["type"] == "thinking":
                yield at, block.get("signature", ""), prefix
            else:
                prefix = _digest([prefix, message["role"], block])
    yield len(body["messages"]), "", prefix


def _blocks(content: Any) -> list[Json]:
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
    return list(map(_plain, blocks))


def _plain(block: Json) -> Json:
    plain = {key: value for key, value in block.items() if key != "cache_control"}
    if "text" in plain:
        plain["text"] = plain["text"].strip()
    if "content" in plain:
        plain["content"] = _blocks(plain["content"])
    return plain


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]
