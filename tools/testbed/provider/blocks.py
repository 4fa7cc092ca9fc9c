"""Anthropic Messages and Bedrock Converse."""

from __future__ import annotations

import json
import struct
from collections.abc import Iterator
from itertools import pairwise
from zlib import crc32

from .exchange import Call, Reply, Request, Seen, count_tokens
from .openai import Json, images_in, pieces, server_sent, text_of
from .signatures import sign, stale_block_in

_MOST_CACHE_MARKERS = 4


def read_anthropic(body: Json) -> Request:
    if json.dumps(body).count('"cache_control": {') > _MOST_CACHE_MARKERS:
        raise ValueError("too many cache_control markers")
    messages = list(_messages(body["messages"]))
    tools = body.get("tools") or []
    system, stale = text_of(body.get("system")), stale_block_in(body)
    return Request(body["model"], system, tools, messages, body["max_tokens"], rejection=stale)


def read_bedrock(body: Json) -> Request:
    tools = body.get("toolConfig", {}).get("tools", [])
    limit = body.get("inferenceConfig", {}).get("maxTokens", 0)
    return Request("", text_of(body.get("system")), tools, list(_messages(body["messages"])), limit)


def _messages(raw_messages: list[Json]) -> Iterator[Seen]:
    roles = ["assistant", *(raw["role"] for raw in raw_messages)]
    if any(first == second for first, second in pairwise(roles)):
        raise ValueError("roles must alternate, starting with the user")
    for raw in raw_messages:
        content = raw["content"]
        blocks: list[Json] = [{"text": content}] if isinstance(content, str) else content
        if any("text" in block and not block["text"].strip() for block in blocks):
            raise ValueError("text blocks must not be blank")
        calls, rest = [], []
        for block in blocks:
            inner = block.get("toolResult") or block.get("toolUse") or block
            if answers := inner.get("tool_use_id") or (
                "toolResult" in block and inner["toolUseId"]
            ):
                yield Seen("tool", text_of(inner["content"]), answers=answers)
            elif "input" in inner:
                calls.append(
                    Call(inner["name"], inner["input"], inner.get("id") or inner["toolUseId"])
                )
            else:
                rest.append(block)
        if calls or rest:
            yield Seen(raw["role"], text_of(rest), tuple(calls), images=images_in(rest))


def answer_anthropic(request: Request, reply: Reply, usage: bool, stream: bool) -> Json | bytes:
    blocks: list[Json] = []
    if reply.thinking:
        signature = sign(request.body, reply.text)
        blocks.append({"type": "thinking", "thinking": reply.thinking, "signature": signature})
    if reply.text:
        blocks.append({"type": "text", "text": reply.text})
    blocks += [
        {"type": "tool_use", "id": c.id, "name": c.name, "input": c.arguments} for c in reply.calls
    ]
    # Unlike the others, this format leaves cached tokens out of the input count.
    counts = {
        "input_tokens": (request.tokens - request.cached) * usage,
        "cache_read_input_tokens": request.cached * usage,
        "output_tokens": count_tokens(reply.text) * usage,
    }
    stop = {"stop_reason": "tool_use" if reply.calls else "end_turn"}
    message = {
        "id": "msg",
        "type": "message",
        "role": "assistant",
        "model": request.model,
        "usage": counts,
    }
    if not stream:
        return {**message, "content": blocks, **stop}
    events: list[Json] = [{"type": "message_start", "message": {**message, "content": []}}]
    for index, block in enumerate(blocks):
        opening = {**block, "text": ""} if block["type"] == "text" else block
        events.append({"type": "content_block_start", "index": index, "content_block": opening})
        for piece in pieces(block.get("text", "")):
            delta = {"type": "text_delta", "text": piece}
            events.append({"type": "content_block_delta", "index": index, "delta": delta})
        events.append({"type": "content_block_stop", "index": index})
    events += [{"type": "message_delta", "delta": stop, "usage": counts}, {"type": "message_stop"}]
    return server_sent(iter(events))


def answer_bedrock(request: Request, reply: Reply, usage: bool, stream: bool) -> Json | bytes:
    uses = [
        {"toolUseId": call.id, "name": call.name, "input": call.arguments} for call in reply.calls
    ]
    stop = {"stopReason": "tool_use" if uses else "end_turn"}
    output = count_tokens(reply.text)
    counts = {
        "inputTokens": request.tokens,
        "outputTokens": output,
        "totalTokens": request.tokens + output,
    }
    metadata = {
        "usage": {name: n * usage for name, n in counts.items()},
        "metrics": {"latencyMs": 1},
    }
    if not stream:
        content: list[Json] = [{"toolUse": use} for use in uses]
        if reply.text:
            content.insert(0, {"text": reply.text})
        return {
            "output": {"message": {"role": "assistant", "content": content}},
            **stop,
            **metadata,
        }
    frames = [_frame("messageStart", role="assistant")]
    for piece in pieces(reply.text):
        frames.append(_frame("contentBlockDelta", contentBlockIndex=0, delta={"text": piece}))
    frames.append(_frame("contentBlockStop", contentBlockIndex=0))
    for index, use in enumerate(uses, 1):
        arguments = {"toolUse": {"input": json.dumps(use.pop("input"))}}
        frames.append(_frame("contentBlockStart", contentBlockIndex=index, start={"toolUse": use}))
        frames.append(_frame("contentBlockDelta", contentBlockIndex=index, delta=arguments))
        frames.append(_frame("contentBlockStop", contentBlockIndex=index))
    return b"".join([*frames, _frame("messageStop", **stop), _frame("metadata", **metadata)])


def _frame(event: str, **payload: object) -> bytes:
    """One message in Amazon's binary event stream."""
    fields = {":event-type": event, ":message-type": "event", ":content-type": "application/json"}
    headers = b"".join(
        bytes([len(name)]) + name.encode() + struct.pack(">BH", 7, len(value)) + value.encode()
        for name, value in fields.items()
    )
    body = json.dumps(payload).encode()
    prelude = struct.pack(">II", 16 + len(headers) + len(body), len(headers))
    message = prelude + struct.pack(">I", crc32(prelude)) + headers + body
    return message + struct.pack(">I", crc32(message))
