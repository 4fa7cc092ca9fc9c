"""What a request says about its tools and the size of the reply, in any wire format."""

from __future__ import annotations

import json

from .common import Payload

_REPLY_FIELDS = ("max_tokens", "max_completion_tokens", "max_output_tokens")
_REPLY_TOKENS = (8_192, 32_000)
_ROOM_TO_ANSWER = 1_024


def tool_definitions(request: Payload) -> str:
    tools = request.get("tools") or request.get("toolConfig")
    return json.dumps(tools, ensure_ascii=False, default=str) if tools else ""


def reply_room(request: Payload, window: int) -> int:
    """What to keep free. Hermes asks for up to 65,536 tokens, which would waste half a window."""
    least, most = _REPLY_TOKENS
    room = min(max(least, window // 8), most, window // 4, reply_limit(request) or most)
    thinking = _thinking_budget(request)
    return max(room, thinking + _ROOM_TO_ANSWER) if thinking else room


def with_reply_capped(request: Payload, tokens: int) -> Payload:
    """Many providers refuse a request whose prompt and longest reply together pass the window."""
    if reply_limit(request) <= tokens:
        return request
    if "inferenceConfig" in request:
        return {**request, "inferenceConfig": {**request["inferenceConfig"], "maxTokens": tokens}}
    capped = request | {field: tokens for field in _REPLY_FIELDS if request.get(field)}
    if _thinking_budget(request) >= tokens:
        capped["thinking"] = {**request["thinking"], "budget_tokens": tokens // 2}
    return capped


def _thinking_budget(request: Payload) -> int:
    thinking = request.get("thinking")
    return int(thinking.get("budget_tokens", 0)) if isinstance(thinking, dict) else 0


def reply_limit(request: Payload) -> int:
    values = [request.get(field) for field in _REPLY_FIELDS]
    values.append(request.get("inferenceConfig", {}).get("maxTokens"))
    return next((value for value in values if isinstance(value, int)), 0)
