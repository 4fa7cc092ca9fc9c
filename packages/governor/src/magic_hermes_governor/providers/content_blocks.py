"""Anthropic Messages and Bedrock Converse: calls and results are blocks inside a message."""

from __future__ import annotations

import base64
import json
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from types import SimpleNamespace
from typing import Any, NamedTuple

from ..message import Message, ToolCall, read_content
from .chat import CHAT
from .common import Payload, typed_text, with_text


class _Source(NamedTuple):
    envelope: Payload
    content: Any
    """The share of the envelope's content that one of our messages stands for."""


class BlockWire(ABC):
    @abstractmethod
    def text_block(self, text: str) -> Payload: ...

    @abstractmethod
    def image_block(self, media_type: str, data: str) -> Payload: ...

    @abstractmethod
    def call_in(self, block: Payload) -> ToolCall | None: ...

    @abstractmethod
    def call_block(self, call: ToolCall, original: Payload | None) -> Payload: ...

    @abstractmethod
    def result_in(self, block: Payload) -> tuple[str, Any] | None:
        """The id of the call that a block answers, and its content."""

    @abstractmethod
    def result_block(self, call_id: str, content: Any, original: Payload | None) -> Payload: ...

    @abstractmethod
    def plain(self, text: str) -> Any:
        """Content that is only this text."""

    def read(self, request: Payload) -> tuple[str, list[Message]]:
        messages = [message for raw in request["messages"] for message in self._split(raw)]
        return read_content(request.get("system"))[0], messages

    def write(self, request: Payload, system: str, messages: Sequence[Message]) -> Payload:
        written: list[Payload] = []
        for message in messages:
            role = "assistant" if message.role == "assistant" else "user"
            content = self._content(message)
            if written and written[-1]["role"] == role:
                written[-1]["content"] = self._listed(written[-1]["content"]) + self._listed(
                    content
                )
            else:
                envelope = message.source.envelope if message.source else {"role": role}
                written.append({**envelope, "content": content})
        if not system:
            return {**request, "messages": written}
        prompt = self._retext(request.get("system") or self.plain(system), system)
        return {**request, "system": prompt, "messages": written}

    def _split(self, raw: Payload) -> Iterator[Message]:
        content = raw["content"]
        if isinstance(content, str):
            yield Message(raw["role"], content, source=_Source(raw, content))
            return
        rest = []
        for block in content:
            if result := self.result_in(block):
                text, images = read_content(result[1])
                yield Message("tool", text, (), result[0], images, 0, _Source(raw, block))
            else:
                rest.append(block)
        if rest:
            text, images = read_content(rest)
            calls = tuple(filter(None, map(self.call_in, rest)))
            thinking = sum(len(block.get("thinking", "")) for block in rest)
            yield Message(raw["role"], text, calls, "", images, thinking, _Source(raw, rest))

    def _content(self, message: Message) -> Any:
        original = message.source.content if message.source else None
        if message.role == "tool":
            answered = self.result_in(original) if original else None
            text = message.text if message.text or answered else "(no output)"
            body = (
                self._retext(answered[1], text, bool(message.images))
                if answered
                else self.plain(text)
            )
            return [self.result_block(message.call_id, body, original)]
        if original is None:
            return self._built(message)
        if isinstance(original, str):
            return message.text
        wanted = {call.id: call for call in message.calls}
        said, calls = [], []
        for block in original:
            if (call := self.call_in(block)) is None:
                said.append(block)
            elif call.id in wanted:
                calls.append(
                    block if call == wanted[call.id] else self.call_block(wanted[call.id], block)
                )
        reworded = self._retext(said, message.text, bool(message.images))
        if len(reworded) != len(said):
            return reworded + calls
        # Interleaved thinking is signed in its order, so each block keeps its place.
        texts, kept = iter(reworded), iter(calls)
        places = [call for call in map(self.call_in, original) if call is None or call.id in wanted]
        return [next(texts if call is None else kept) for call in places]

    def _built(self, message: Message) -> Any:
        data_urls = [
            url[5:].partition(";base64,") for url in message.images if url.startswith("data:")
        ]
        others = [self.image_block(media_type, data) for media_type, _, data in data_urls]
        others += [self.call_block(call, None) for call in message.calls]
        if not others:
            return self.plain(message.text or "(empty)")
        return [self.text_block(message.text), *others] if message.text else others

    def _retext(self, content: Any, text: str, keep_images: bool = True) -> Any:
        return with_text(content, text, keep_images=keep_images, new_part=self.text_block)

    def _listed(self, content: Any) -> list[Payload]:
        return [self.text_block(content)] if isinstance(content, str) else list(content)


class Anthropic(BlockWire):
    def text_block(self, text: str) -> Payload:
        return typed_text(text)

    def image_block(self, media_type: str, data: str) -> Payload:
        return {
            "type": "image",
            "source": {"type": "base64", "media_type": media_type, "data": data},
        }

    def call_in(self, block: Payload) -> ToolCall | None:
        if block.get("type") != "tool_use":
            return None
        return ToolCall(block["id"], block["name"], _dumped(block["input"]))

    def call_block(self, call: ToolCall, original: Payload | None) -> Payload:
        block = original or {"type": "tool_use", "id": _safe_id(call.id), "name": call.name}
        return {**block, "input": json.loads(call.arguments)}

    def result_in(self, block: Payload) -> tuple[str, Any] | None:
        is_result = block.get("type") == "tool_result"
        return (block["tool_use_id"], block.get("content")) if is_result else None

    def result_block(self, call_id: str, content: Any, original: Payload | None) -> Payload:
        block = original or {"type": "tool_result", "tool_use_id": _safe_id(call_id)}
        return block if content is None else {**block, "content": content}

    def plain(self, text: str) -> Any:
        return text

    def reply(self, text: str) -> Any:
        content = [SimpleNamespace(type="text", text=text)]
        return SimpleNamespace(content=content, stop_reason="end_turn", usage=None, model="")


class Bedrock(BlockWire):
    def text_block(self, text: str) -> Payload:
        return {"text": text}

    def image_block(self, media_type: str, data: str) -> Payload:
        source = {"bytes": base64.b64decode(data)}
        return {"image": {"format": media_type.rpartition("/")[2], "source": source}}

    def call_in(self, block: Payload) -> ToolCall | None:
        use = block.get("toolUse")
        return ToolCall(use["toolUseId"], use["name"], _dumped(use["input"])) if use else None

    def call_block(self, call: ToolCall, original: Payload | None) -> Payload:
        use = original["toolUse"] if original else {"toolUseId": call.id, "name": call.name}
        return {"toolUse": {**use, "input": json.loads(call.arguments)}}

    def result_in(self, block: Payload) -> tuple[str, Any] | None:
        result = block.get("toolResult")
        return (result["toolUseId"], result["content"]) if result else None

    def result_block(self, call_id: str, content: Any, original: Payload | None) -> Payload:
        result = original["toolResult"] if original else {"toolUseId": call_id}
        return {"toolResult": {**result, "content": content}}

    def plain(self, text: str) -> Any:
        return [self.text_block(text)]

    def reply(self, text: str) -> Any:
        return CHAT.reply(text)  # Hermes turns Converse responses into this shape at once


ANTHROPIC = Anthropic()
BEDROCK = Bedrock()


def _dumped(arguments: object) -> str:
    return json.dumps(arguments, ensure_ascii=False, separators=(",", ":"))


def _safe_id(call_id: str) -> str:
    return "".join(c if c.isascii() and (c.isalnum() or c == "-") else "_" for c in call_id)
