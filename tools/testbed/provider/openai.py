"""Chat completions and Responses."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from .exchange import Call, Reply, Request, Seen, count_tokens

Json = dict[str, Any]


def text_of(content: Any) -> str:
    if isinstance(content, list):
        return "\n".join(part["text"] for part in content if "text" in part)
    return content or ""


def images_in(content: Any) -> int:
    parts = content if isinstance(content, list) else []
    return sum("image" in part or "image" in part.get("type", "") for part in parts)


def pieces(text: str) -> list[str]:
    """Two at first, to split whatever a reply opens with."""
    return [piece for piece in (text[:2], text[2:]) if piece]


def server_sent(events: Iterator[Json]) -> bytes:
    named = ((f"event: {e['type']}\n" if "type" in e else "", json.dumps(e)) for e in events)
    return "".join(f"{name}data: {data}\n\n" for name, data in named).encode()


def read_chat(body: Json) -> Request:
    system, messages = [], []
    for raw in body["messages"]:
        content = raw.get("content")
        if raw["role"] in ("system", "developer"):
            system.append(text_of(content))
            continue
        calls = tuple(
            Call(call["function"]["name"], json.loads(call["function"]["arguments"]), call["id"])
            for call in raw.get("tool_calls") or ()
        )
        answers = raw.get("tool_call_id", "")
        messages.append(Seen(raw["role"], text_of(content), calls, answers, images_in(content)))
    limit = body.get("max_tokens") or body.get("max_completion_tokens") or 0
    return Request(body["model"], "\n".join(system), body.get("tools") or [], messages, limit)


def answer_chat(request: Request, reply: Reply, usage: bool, stream: bool) -> Json | bytes:
    calls = [
        {
            "index": index,
            "id": call.id,
            "type": "function",
            "function": {"name": call.name, "arguments": json.dumps(call.arguments)},
        }
        for index, call in enumerate(reply.calls)
    ]
    extras: Json = {"tool_calls": calls} if calls else {}
    extras |= {"reasoning_content": reply.thinking} if reply.thinking else {}
    output = count_tokens(reply.text)
    counts = {
        "prompt_tokens": request.tokens,
        "completion_tokens": output,
        "total_tokens": request.tokens + output,
        "prompt_tokens_details": {"cached_tokens": request.cached},
    }
    base = {"id": "chat", "created": 0, "model": request.model}
    end = {"index": 0, "finish_reason": "tool_calls" if calls else "stop"}
    counted = {"usage": counts} if usage else {}
    if not stream:
        message = {"role": "assistant", "content": reply.text, **extras}
        return {**base, "choices": [{**end, "message": message}], **counted}
    deltas = [{"role": "assistant"}, *({"content": piece} for piece in pieces(reply.text)), extras]
    chunks = [{**base, "choices": [{"index": 0, "delta": delta}]} for delta in deltas]
    chunks.append({**base, "choices": [{**end, "delta": {}}], **counted})
    return server_sent(iter(chunks)) + b"data: [DONE]\n\n"


def read_responses(body: Json) -> Request:
    messages: list[Seen] = []
    for item in body["input"]:
        if item.get("type") == "function_call":
            if not messages or messages[-1].role != "assistant":
                messages.append(Seen("assistant"))
            call = Call(item["name"], json.loads(item["arguments"]), item["call_id"])
            messages[-1] = replace(messages[-1], calls=(*messages[-1].calls, call))
        elif item.get("type") == "function_call_output":
            messages.append(Seen("tool", text_of(item["output"]), answers=item["call_id"]))
        elif "role" in item:
            content = item["content"]
            messages.append(Seen(item["role"], text_of(content), images=images_in(content)))
    system, limit = body.get("instructions", ""), body.get("max_output_tokens") or 0
    return Request(body["model"], system, body.get("tools") or [], messages, limit)


def answer_responses(request: Request, reply: Reply, usage: bool, stream: bool) -> Json | bytes:
    done = {"status": "completed"}
    items: list[Json] = []
    if reply.thinking:
        sealed = {"id": f"rs_{request.tokens}", "encrypted_content": f"sealed:{reply.thinking}"}
        items.append({"type": "reasoning", "summary": [], **sealed})
    if reply.text:
        content = [{"type": "output_text", "text": reply.text, "annotations": []}]
        items.append({"type": "message", "role": "assistant", "content": content, **done})
    for call in reply.calls:
        named = {"id": f"fc_{call.id}", "call_id": call.id, "name": call.name, **done}
        items.append({"type": "function_call", "arguments": json.dumps(call.arguments), **named})
    response: Json = {"id": "resp", "model": request.model, "output": items, **done}
    if usage:
        response["usage"] = {
            "input_tokens": request.tokens,
            "output_tokens": count_tokens(reply.text),
            "input_tokens_details": {"cached_tokens": request.cached},
        }
    if not stream:
        return response
    events: list[Json] = [{"type": "response.output_item.done", "item": item} for item in items]
    return server_sent(iter([*events, {"type": "response.completed", "response": response}]))
