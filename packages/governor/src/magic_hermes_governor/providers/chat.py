"""OpenAI chat completions, which is also the shape that `select_context` works in."""

from __future__ import annotations

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

from ..message import Message, ToolCall, from_chat, read_content, to_chat
from .common import ParseCache, Payload, parse_all, with_text

_SYSTEM_ROLES = ("system", "developer")


class Chat:
    def read(self, request: Payload, cache: ParseCache | None = None) -> tuple[str, list[Message]]:
        head, history = _split(request["messages"])
        system = read_content(head[0].get("content"))[0] if head else ""
        return system, parse_all(history, from_chat, cache)

    def write(self, request: Payload, system: str, messages: Sequence[Message]) -> Payload:
        head, history = _split(request["messages"])
        prompt = head[0] if head else {"role": "system"}
        written = (
            [{**prompt, "content": with_text(prompt.get("content"), system)}] if system else []
        )
        # A provider that wants reasoning echoed wants the field on every assistant message.
        echoes = any("reasoning_content" in raw for raw in history[-8:])
        return {**request, "messages": written + [_written(m, echoes) for m in messages]}

    def reply(self, text: str) -> Any:
        message = SimpleNamespace(role="assistant", content=text, tool_calls=None)
        choice = SimpleNamespace(index=0, message=message, finish_reason="stop")
        return SimpleNamespace(choices=[choice], usage=None, model="")


CHAT = Chat()


def _split(messages: list[Payload]) -> tuple[list[Payload], list[Payload]]:
    lead = 1 if messages and messages[0].get("role") in _SYSTEM_ROLES else 0
    return messages[:lead], messages[lead:]


def _written(message: Message, echoes_reasoning: bool) -> Payload:
    if message.source is None:
        pad = echoes_reasoning and message.role == "assistant"
        return to_chat(message) | ({"reasoning_content": " "} if pad else {})
    raw: Payload = message.source
    original = from_chat(raw)
    if original == message:
        return raw
    content = with_text(raw.get("content"), message.text, keep_images=bool(message.images))
    patched = {**raw, "content": content}
    if original.calls != message.calls:
        sources = {
            call.id: source
            for call, source in zip(original.calls, patched.pop("tool_calls"), strict=False)
        }
        if message.calls:
            patched["tool_calls"] = [_with_arguments(sources[c.id], c) for c in message.calls]
    return patched


def _with_arguments(source: Payload, call: ToolCall) -> Payload:
    return {**source, "function": {**source["function"], "arguments": call.arguments}}
