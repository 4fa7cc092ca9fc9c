"""What Anthropic and Bedrock share: calls and results are blocks inside a message."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ..message import Message, ToolCall, read_content
from ..thoughts import is_signed
from .common import ParseCache, Payload, parse_all, with_text


class _BlockSource(NamedTuple):
    envelope: Payload
    content: Any
    """The share of the envelope's content that one of our messages stands for."""


class BlockFormat(ABC):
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
        """Return the id of the call that a block answers, and its content."""

    @abstractmethod
    def result_block(self, call_id: str, content: Any, original: Payload | None) -> Payload: ...

    @abstractmethod
    def plain(self, text: str) -> Any:
        """Return content that is only this text."""

    def stand_in_thinking(self, request: Payload) -> list[Payload]:
        """Return the blocks that must open a call which has no thinking of its own."""
        return []

    def read(self, request: Payload, cache: ParseCache | None = None) -> tuple[str, list[Message]]:
        shares = parse_all(request["messages"], lambda raw: list(self._split(raw)), cache)
        messages = [message for share in shares for message in share]
        return read_content(request.get("system"))[0], messages

    def write(self, request: Payload, system: str, messages: Sequence[Message]) -> Payload:
        written: list[Payload] = []
        for message in messages:
            role = "assistant" if message.role == "assistant" else "user"
            content = self._content(message)
            if message.calls and message.source is None:
                content = [*self.stand_in_thinking(request), *content]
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
            yield Message(raw["role"], content, source=_BlockSource(raw, content))
            return
        rest = []
        for block in content:
            if result := self.result_in(block):
                text, images = read_content(result[1])
                yield Message("tool", text, (), result[0], images, 0, _BlockSource(raw, block))
            else:
                rest.append(block)
        if rest:
            text, images = read_content(rest)
            calls = tuple(filter(None, map(self.call_in, rest)))
            thinking = sum(len(block.get("thinking", "")) for block in rest)
            yield Message(raw["role"], text, calls, "", images, thinking, _BlockSource(raw, rest))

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
            return _with_intact_thinking(reworded + calls, original)
        # Interleaved thinking is signed in its order, so each block keeps its place.
        texts, kept = iter(reworded), iter(calls)
        places = [call for call in map(self.call_in, original) if call is None or call.id in wanted]
        blocks = [next(texts if call is None else kept) for call in places]
        return _with_intact_thinking(blocks, original)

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


def _with_intact_thinking(blocks: list[Payload], original: list[Payload]) -> list[Payload]:
    """Drop signed blocks if any block before them changed, since a signature covers those too."""
    signed = [at for at, block in enumerate(original) if is_signed(block)]
    if not signed or blocks[: signed[-1]] == original[: signed[-1]]:
        return blocks
    return [block for block in blocks if not is_signed(block)] or blocks


def dumped(arguments: object) -> str:
    return json.dumps(arguments, ensure_ascii=False, separators=(",", ":"))
