"""Anthropic Messages."""

from __future__ import annotations

import json
import re
from types import SimpleNamespace
from typing import Any

from ..message import ToolCall
from .common import Payload, typed_text
from .content_blocks import BlockFormat, dumped

_ECHOES_THINKING = re.compile("kimi|deepseek", re.IGNORECASE)


class Anthropic(BlockFormat):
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
        return ToolCall(block["id"], block["name"], dumped(block["input"]))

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

    def stand_in_thinking(self, request: Payload) -> list[Payload]:
        is_needed = _ECHOES_THINKING.search(request.get("model", ""))
        return [{"type": "thinking", "thinking": " "}] if is_needed else []

    def reply(self, text: str) -> Any:
        content = [SimpleNamespace(type="text", text=text)]
        return SimpleNamespace(content=content, stop_reason="end_turn", usage=None, model="")


ANTHROPIC = Anthropic()


def _safe_id(call_id: str) -> str:
    return "".join(c if c.isascii() and (c.isalnum() or c == "-") else "_" for c in call_id)
