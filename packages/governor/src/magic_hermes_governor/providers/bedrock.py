"""Bedrock Converse."""

from __future__ import annotations

import base64
import json
from typing import Any

from ..message import ToolCall
from .chat import CHAT
from .common import Payload
from .content_blocks import BlockFormat, dumped


class Bedrock(BlockFormat):
    def text_block(self, text: str) -> Payload:
        return {"text": text}

    def image_block(self, media_type: str, data: str) -> Payload:
        source = {"bytes": base64.b64decode(data)}
        return {"image": {"format": media_type.rpartition("/")[2], "source": source}}

    def call_in(self, block: Payload) -> ToolCall | None:
        use = block.get("toolUse")
        return ToolCall(use["toolUseId"], use["name"], dumped(use["input"])) if use else None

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


BEDROCK = Bedrock()
