"""The one message model, and its mapping to the OpenAI chat shape that the journal stores."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple

from .attribution.spans import Span, own_words

Role = Literal["user", "assistant", "tool", "system"]

_ROLES: dict[object, Role] = {"user": "user", "assistant": "assistant", "tool": "tool"}
_IMAGE_PARTS = {"image", "image_url", "input_image"}


class ToolCall(NamedTuple):
    id: str
    name: str
    arguments: str


# Tuples rather than dataclasses: thousands are built for every request.
class Message(NamedTuple):
    role: Role
    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    call_id: str = ""
    images: tuple[str, ...] = ()
    """One URL for each image; empty where the wire format holds the image another way."""
    reasoning_chars: int = 0
    source: Any = None
    """The host's own form of the message, through which unknown fields survive."""


class Item(NamedTuple):
    """A message in its place in a request."""

    message: Message
    position: int = 0
    """Its ordinal. One that the journal does not hold shares that of the message before it."""
    ref: str = ""
    """Empty when the journal does not hold it."""
    spans: tuple[Span, ...] = ()
    """Who said what in `message.text`, as it came from the history. Empty for what we made."""

    @property
    def own_words(self) -> str:
        return own_words(self.message.text, self.spans)


def from_chat(raw: Mapping[str, Any]) -> Message:
    text, images = read_content(raw.get("content"))
    calls = raw.get("tool_calls")
    reasoning = raw.get("reasoning_content")
    return Message(
        _ROLES.get(raw.get("role"), "system"),
        text,
        tuple(_read_call(call) for call in calls if isinstance(call, dict)) if calls else (),
        str(raw.get("tool_call_id") or ""),
        images,
        len(reasoning) if isinstance(reasoning, str) else 0,
        raw,
    )


def to_chat(message: Message) -> dict[str, Any]:
    raw: dict[str, Any] = {"role": message.role, "content": message.text}
    if urls := [url for url in message.images if url]:
        images = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
        raw["content"] = [{"type": "text", "text": message.text or "(image)"}, *images]
    if message.calls:
        raw["tool_calls"] = [
            {"id": id_, "type": "function", "function": {"name": name, "arguments": arguments}}
            for id_, name, arguments in message.calls
        ]
    if message.role == "tool":
        raw["tool_call_id"] = message.call_id
    return raw


def read_content(content: object) -> tuple[str, tuple[str, ...]]:
    """Return the text and images of a string or a list of parts, in any provider's form."""
    if isinstance(content, str):
        return content, ()
    if content is None:
        return "", ()
    if isinstance(content, dict) and isinstance(content.get("content"), list):
        content = content["content"]
    if not isinstance(content, list):
        return json.dumps(content, ensure_ascii=False, default=str), ()
    texts, images = [], []
    for part in content:
        if isinstance(part, str):
            texts.append(part)
        elif is_text_part(part):
            texts.append(part["text"])
        elif is_image_part(part):
            url = part.get("image_url")
            images.append(str((url.get("url") if isinstance(url, dict) else url) or ""))
    return "\n".join(texts), tuple(images)


def fields_of(text: str) -> dict[str, Any]:
    """Decode the JSON object that a text begins with. Hermes appends notes to a tool's result."""
    try:
        value, _ = json.JSONDecoder().raw_decode(text)
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def strings_in(value: object) -> Iterator[str]:
    """Yield the strings of a JSON value, at any depth, without its keys."""
    waiting = [value]
    while waiting:
        value = waiting.pop()
        if isinstance(value, str):
            yield value
        elif isinstance(value, (dict, list)):
            waiting.extend(reversed(value.values() if isinstance(value, dict) else value))


def is_text_part(part: object) -> bool:
    return isinstance(part, dict) and isinstance(part.get("text"), str)


def is_image_part(part: object) -> bool:
    return isinstance(part, dict) and (part.get("type") in _IMAGE_PARTS or "image" in part)


def _read_call(call: Mapping[str, Any]) -> ToolCall:
    function = call.get("function")
    if not isinstance(function, dict):
        function = call
    arguments = function.get("arguments") or "{}"
    if not isinstance(arguments, str):
        arguments = json.dumps(arguments, ensure_ascii=False, default=str)
    call_id = call.get("id") or call.get("call_id") or ""
    return ToolCall(str(call_id), str(function.get("name") or ""), arguments)
