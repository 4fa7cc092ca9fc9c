"""OpenAI Responses: one assistant message is a run of items (reasoning, text, calls)."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from types import SimpleNamespace
from typing import Any

from ..message import Message, ToolCall, read_content
from .common import ParseCache, Payload, parse_all, with_text


class Responses:
    def read(self, request: Payload, cache: ParseCache | None = None) -> tuple[str, list[Message]]:
        messages = parse_all(list(_runs(request["input"])), _message, cache)
        return request.get("instructions") or "", messages

    def write(self, request: Payload, system: str, messages: Sequence[Message]) -> Payload:
        items = [item for message in messages for item in _items(message)]
        return {**request, "input": items} | ({"instructions": system} if system else {})

    def reply(self, text: str) -> Any:
        content = [SimpleNamespace(type="output_text", text=text)]
        item = SimpleNamespace(
            type="message", role="assistant", status="completed", content=content
        )
        return SimpleNamespace(output=[item], status="completed", usage=None, model="")


RESPONSES = Responses()


def _is_assistants(item: Payload) -> bool:
    return item.get("role") == "assistant" or item.get("type") in ("reasoning", "function_call")


def _runs(items: Sequence[Payload]) -> Iterator[list[Payload]]:
    run: list[Payload] = []
    for item in items:
        if run and not (_is_assistants(run[0]) and _is_assistants(item)):
            yield run
            run = []
        run.append(item)
    if run:
        yield run


def _message(run: list[Payload]) -> Message:
    first = run[0]
    if first.get("type") == "function_call_output":
        text, images = read_content(first.get("output"))
        return Message("tool", text, (), first["call_id"], images, 0, run)
    if not _is_assistants(first):
        text, images = read_content(first.get("content"))
        return Message(
            "user" if first.get("role") == "user" else "system", text, (), "", images, 0, run
        )
    text = "\n".join(read_content(item.get("content"))[0] for item in run if "role" in item)
    calls = tuple(
        ToolCall(item["call_id"], item["name"], item["arguments"])
        for item in run
        if item.get("type") == "function_call"
    )
    reasoning = sum(len(item.get("encrypted_content") or "") for item in run) // 2
    return Message("assistant", text, calls, reasoning_chars=reasoning, source=run)


def _items(message: Message) -> list[Payload]:
    run: list[Payload] | None = message.source
    if run is None:
        return _built(message)
    if _message(run) == message:
        return run
    if message.role == "assistant":
        return _patched_assistant(message, run)
    field = "output" if message.role == "tool" else "content"
    content = with_text(
        run[0].get(field), message.text, keep_images=bool(message.images), new_part=_input_text
    )
    return [{**run[0], field: content}]


def _patched_assistant(message: Message, run: list[Payload]) -> list[Payload]:
    said = [item for item in run if "role" in item]
    if message.text != _message(run).text:
        last = said[-1] if said else {"role": "assistant", "content": ""}
        said = (
            [{**last, "content": with_text(last["content"], message.text)}] if message.text else []
        )
    calls = {item["call_id"]: item for item in run if item.get("type") == "function_call"}
    return [
        *(item for item in run if item.get("type") == "reasoning"),
        *said,
        *({**calls[call.id], "arguments": call.arguments} for call in message.calls),
    ]


def _built(message: Message) -> list[Payload]:
    if message.role == "tool":
        return [
            {"type": "function_call_output", "call_id": message.call_id, "output": message.text}
        ]
    images = [{"type": "input_image", "image_url": url} for url in message.images if url]
    content = [_input_text(message.text), *images] if images else message.text
    calls = [
        {"type": "function_call", "call_id": call_id, "name": name, "arguments": arguments}
        for call_id, name, arguments in message.calls
    ]
    return [{"role": message.role, "content": content}, *calls] if content else list(calls)


def _input_text(text: str) -> Payload:
    return {"type": "input_text", "text": text}
