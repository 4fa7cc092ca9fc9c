"""Our messages in Pi's shapes, and what upstream did to them applied to the host's own."""

from __future__ import annotations

import json
import re
from typing import Any

from magic_hermes_governor.message import Message, Role, ToolCall
from magic_hermes_governor.model import Model, Usage

Json = dict[str, Any]

# Upstream only measures an image, by its header; the host's own copy is the one that is sent.
_IMAGE_HEADER_CHARS = 4_096
_DATA_URL = re.compile(r"data:([^;,]+);base64,")
_ROLES: dict[str, Role] = {"assistant": "assistant", "toolResult": "tool"}
_TAG = re.compile(r"(?:§\d+§ )?")


def to_pi(message: Message, *, tool_name: str, model: Model, usage: Usage) -> Json:
    content: list[Json] = []
    if text := message.text.strip():
        content.append({"type": "text", "text": text})
    if message.role == "assistant":
        content += [
            {"type": "toolCall", "id": call.id, "name": call.name, "arguments": _arguments(call)}
            for call in message.calls
        ]
        stop = "toolUse" if message.calls else "stop"
        spoken_by = {"provider": model.provider, "model": model.name, "stopReason": stop}
        return {"role": "assistant", "content": content, "usage": _usage(usage), **spoken_by}
    content += [_image(url) for url in message.images]
    if message.role == "user":
        return {"role": "user", "content": content}
    answered = {"toolCallId": message.call_id, "toolName": tool_name, "isError": False}
    return {"role": "toolResult", "content": content, **answered}


def from_pi(rendered: Json) -> Message:
    parts = rendered.get("content") or []
    if isinstance(parts, str):
        parts = [{"type": "text", "text": parts}]
    return Message(
        _ROLES.get(rendered["role"], "user"),
        "\n".join(part["text"] for part in parts if part["type"] == "text"),
        tuple(
            ToolCall(part["id"], part["name"], _dumped(part["arguments"]))
            for part in parts
            if part["type"] == "toolCall"
        ),
        rendered.get("toolCallId", ""),
        tuple(f"data:{p['mimeType']};base64,{p['data']}" for p in parts if p["type"] == "image"),
    )


class Edit:
    """The difference between a journalled message and upstream's rendering of it.

    The host's form may hold more than the journal's, such as another plugin's context, so text
    that upstream only wrapped is wrapped again rather than replaced.
    """

    def __init__(self, original: Message, rendered: Message) -> None:
        text = original.text.strip()
        tag = _TAG.match(rendered.text)
        start = rendered.text.find(text, tag.end() if tag else 0) if text else -1
        self.keeps_text = start >= 0 or not (text or rendered.text)
        self._before = rendered.text[:start] if start >= 0 else rendered.text
        self._after = rendered.text[start + len(text) :] if start >= 0 else ""
        self._drops_images = bool(original.images) and not rendered.images
        arguments = {call.id: call.arguments for call in rendered.calls}
        self._dropped = {n for n, call in enumerate(original.calls) if call.id not in arguments}
        self._arguments = {
            n: arguments[call.id]
            for n, call in enumerate(original.calls)
            if arguments.get(call.id) not in (None, _dumped(_arguments(call)))
        }

    def apply(self, message: Message) -> Message:
        kept = message.text.strip() if self.keeps_text else ""
        calls = tuple(
            call._replace(arguments=self._arguments[n]) if n in self._arguments else call
            for n, call in enumerate(message.calls)
            if n not in self._dropped
        )
        images = () if self._drops_images else message.images
        text = self._before + kept + self._after
        # With nothing left to say, its reasoning alone would not be a valid message.
        source = message.source if text or calls or images or message.role == "tool" else None
        return message._replace(text=text, calls=calls, images=images, source=source)


def _arguments(call: ToolCall) -> Json:
    try:
        arguments = json.loads(call.arguments, parse_constant=str)
    except (ValueError, RecursionError):
        return {}
    return arguments if isinstance(arguments, dict) else {}


def _dumped(arguments: object) -> str:
    return json.dumps(arguments, ensure_ascii=False, separators=(",", ":"), sort_keys=True)


def _image(url: str) -> Json:
    header = _DATA_URL.match(url)
    data = url[header.end() : header.end() + _IMAGE_HEADER_CHARS] if header else ""
    return {"type": "image", "data": data, "mimeType": header[1] if header else "image/png"}


def _usage(usage: Usage) -> Json:
    return {
        "input": max(usage.prompt - usage.cache_read - usage.cache_write, 0),
        "cacheRead": usage.cache_read,
        "cacheWrite": usage.cache_write,
        "output": usage.output,
        "totalTokens": usage.prompt + usage.output,
    }
