"""Our messages in Pi's shapes, and what upstream did to them applied to the host's own."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from typing import Any

from magic_hermes_governor.attribution import Author, Kind, Span
from magic_hermes_governor.message import Item, Message, Role, ToolCall
from magic_hermes_governor.model import ChatModel, Usage
from magic_hermes_governor.thoughts import Thought, thoughts

from .auto_search import with_hints_changed

Json = dict[str, Any]

# Upstream only measures an image, by its header; the host's own copy is the one that is sent.
_IMAGE_HEADER_CHARS = 4_096
_DATA_URL = re.compile(r"data:([^;,]+);base64,")
_ROLES: dict[str, Role] = {"assistant": "assistant", "toolResult": "tool"}
_ADDED = Span(0, 0, Author.HOST, Kind.NOTE)
# When it must make room, upstream ranks output by the name of its tool.
_PI_NAMES = {
    "read_file": "read",
    "write_file": "write",
    "patch": "edit",
    "search_files": "grep",
    "terminal": "bash",
    "delegate_task": "task",
}
_TAG = re.compile(r"(?:§\d+§ )?")


def to_pi(message: Message, *, tool_name: str, model: ChatModel, usage: Usage) -> Json:
    content = list(map(_thinking, thoughts(message))) if message.role == "assistant" else []
    if text := message.text.strip():
        content.append({"type": "text", "text": text})
    if message.role == "assistant":
        content += map(_tool_call, message.calls)
        stop = "toolUse" if message.calls else "stop"
        spoken_by = {"provider": model.provider, "model": model.name, "stopReason": stop}
        return {"role": "assistant", "content": content, "usage": _usage(usage), **spoken_by}
    content += [_image(url) for url in message.images]
    if message.role == "user":
        return {"role": "user", "content": content}
    answered = {
        "toolCallId": message.call_id,
        "toolName": _PI_NAMES.get(tool_name, tool_name),
        "isError": False,
    }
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


class MessageEdit:
    """The difference between a journalled message and upstream's rendering of it.

    The host's form may hold more than the journal's, such as another plugin's context, so text
    that upstream only wrapped is wrapped again rather than replaced.
    """

    def __init__(self, original: Message, rendered: Message, screen: Callable[[str], str]) -> None:
        """Compare the two forms. `screen` filters a hint that upstream added."""
        text = original.text.strip()
        tag = _TAG.match(rendered.text)
        start = rendered.text.find(text, tag.end() if tag else 0) if text else -1
        self.keeps_text = start >= 0 or not (text or rendered.text)
        self.loses_text = bool(text) and start < 0
        self._before = rendered.text[:start] if start >= 0 else rendered.text
        self._after = rendered.text[start + len(text) :] if start >= 0 else ""
        self._before, self._after = (
            with_hints_changed(added, screen) for added in (self._before, self._after)
        )
        self._applied: tuple[Item, Item] | None = None
        self._drops_images = bool(original.images) and not rendered.images
        arguments = {call.id: call.arguments for call in rendered.calls}
        self._dropped = {n for n, call in enumerate(original.calls) if call.id not in arguments}
        self._arguments = {
            n: arguments[call.id]
            for n, call in enumerate(original.calls)
            if arguments.get(call.id) not in (None, _dumped(_arguments(call)))
        }

    def apply(self, item: Item) -> Item:
        """Apply the edit to an item. The result is cached, since items seldom change."""
        if self._applied is None or self._applied[0] != item:
            self._applied = (item, self._edited(item))
        return self._applied[1]

    def _edited(self, item: Item) -> Item:
        message = item.message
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
        edited = message._replace(text=text, calls=calls, images=images, source=source)
        return item._replace(message=edited, spans=self._spans(item, text))

    def _spans(self, item: Item, text: str) -> tuple[Span, ...]:
        """Move the item's spans, and attribute the text that upstream added to the host."""
        said = item.message.text
        if not (self.keeps_text and any(span.is_own for span in item.spans)):
            kept = item.spans[0] if self.keeps_text and item.spans else _ADDED
            return (kept._replace(start=0, stop=len(text)),)
        start, stop = len(self._before), len(text) - len(self._after)
        shift = start - (len(said) - len(said.lstrip()))
        moved = (
            span._replace(start=max(span.start + shift, start), stop=min(span.stop + shift, stop))
            for span in item.spans
        )
        spans = (_ADDED._replace(stop=start), *moved, _ADDED._replace(start=stop, stop=len(text)))
        return tuple(span for span in spans if span.start < span.stop)


def _thinking(thought: Thought) -> Json:
    signed = {"thinkingSignature": thought.signature} if thought.signature else {}
    return {"type": "thinking", "thinking": thought.text, **signed}


def _tool_call(call: ToolCall) -> Json:
    name = _PI_NAMES.get(call.name, call.name)
    return {"type": "toolCall", "id": call.id, "name": name, "arguments": _arguments(call)}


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
