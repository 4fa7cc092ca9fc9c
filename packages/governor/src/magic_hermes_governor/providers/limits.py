"""The room that a request has, and the limits that a provider's refusals have taught us."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from ..message import Message, is_image_part
from .common import Payload
from .prices import Prices

Mode = Literal["hard_cascade", "soft_warn", "fail_closed"]

_REPLY_FIELDS = ("max_tokens", "max_completion_tokens", "max_output_tokens")
_REPLY_TOKENS = (8_192, 32_000)
_ROOM_TO_ANSWER = 1_024


@dataclass(frozen=True)
class Budget:
    """The room for one request, in the provider's tokens. Only `tools` is our own estimate."""

    window: int
    reply: int
    tools: int = 0
    target: int | None = None
    """The request size that starts a fold. With None, the prices decide."""
    mode: Mode = "hard_cascade"
    model: str = ""
    ceiling: int | None = None
    """The most that the history may take, by our estimate, after a refusal that named no size."""
    images: int = 20  # Bedrock's limit, and where Anthropic starts to refuse large ones
    image_bytes: int = 15_000_000  # Gemini takes 20 MB in all
    prices: Prices = field(default_factory=Prices)
    now: float = 0
    """When the request is sent."""


def tool_definitions(request: Payload) -> str:
    tools = request.get("tools") or request.get("toolConfig")
    return json.dumps(tools, ensure_ascii=False, default=str) if tools else ""


def reply_room(request: Payload, window: int) -> int:
    """Return the tokens to keep free. The 65,536 that Hermes asks for would waste half a window."""
    least, most = _REPLY_TOKENS
    room = min(max(least, window // 8), most, window // 4, reply_limit(request) or most)
    thinking = _thinking_budget(request)
    return max(room, thinking + _ROOM_TO_ANSWER) if thinking else room


def with_reply_capped(request: Payload, tokens: int) -> Payload:
    """Lower the reply's limit. Many providers refuse one that passes the window with the prompt."""
    if reply_limit(request) <= tokens:
        return request
    if "inferenceConfig" in request:
        return {**request, "inferenceConfig": {**request["inferenceConfig"], "maxTokens": tokens}}
    capped = request | {field: tokens for field in _REPLY_FIELDS if request.get(field)}
    if _thinking_budget(request) >= tokens:
        capped["thinking"] = {**request["thinking"], "budget_tokens": tokens // 2}
    return capped


def image_bytes(message: Message) -> int:
    """Return the size of a message's images as they travel, in base64."""
    if all(message.images):
        return sum(map(len, message.images))
    return _bytes_in(getattr(message.source, "content", message.source), in_image=False)


def _bytes_in(value: Any, *, in_image: bool) -> int:
    if isinstance(value, dict):
        value, in_image = list(value.values()), in_image or is_image_part(value)
    if isinstance(value, list):
        return sum(_bytes_in(each, in_image=in_image) for each in value)
    if not in_image:
        return 0
    return len(value) * 4 // 3 if isinstance(value, bytes) else len(str(value))


def _thinking_budget(request: Payload) -> int:
    thinking = request.get("thinking")
    return int(thinking.get("budget_tokens", 0)) if isinstance(thinking, dict) else 0


def reply_limit(request: Payload) -> int:
    values = [request.get(field) for field in _REPLY_FIELDS]
    values.append(request.get("inferenceConfig", {}).get("maxTokens"))
    return next((value for value in values if isinstance(value, int)), 0)


Name = Literal["window", "reply", "ceiling", "images", "image_bytes", "roles", "thinking"]

# In answered requests. Trying a limit again costs one refused request, which is not billed.
_FIRST_TERM, _GROWTH, _LONGEST_TERM = 3, 16, 768


class _Limit(NamedTuple):
    value: int
    term: int
    left: int


@dataclass(frozen=True)
class LearnedLimits:
    """Limits that refusals have taught us. Each lapses, since it may have been wrong."""

    route: str
    _limits: Mapping[str, _Limit]

    @classmethod
    def from_json(cls, stored: Mapping[str, Any], route: str) -> LearnedLimits:
        limits = stored["limits"] if stored.get("route") == route else {}
        return cls(route, {name: _Limit(*limit) for name, limit in limits.items()})

    def to_json(self) -> dict[str, Any]:
        return {"route": self.route, "limits": {k: list(v) for k, v in self._limits.items()}}

    def get(self, name: Name) -> int | None:
        limit = self._limits.get(name)
        return limit.value if limit and limit.left else None

    def stated(self, name: Name, value: int) -> LearnedLimits:
        return self._with(name, value, _LONGEST_TERM)

    def guessed(self, name: Name, value: int) -> LearnedLimits:
        """Keep a guess longer each time that it proves needed. Refusals in a row count as one."""
        if (old := self._limits.get(name)) is None:
            return self._with(name, value, _FIRST_TERM)
        term = old.term * _GROWTH if old.left < old.term else old.term
        return self._with(name, value, min(term, _LONGEST_TERM))

    def after_answer(self) -> LearnedLimits:
        aged = {name: old._replace(left=max(old.left - 1, 0)) for name, old in self._limits.items()}
        return LearnedLimits(self.route, aged)

    def _with(self, name: Name, value: int, term: int) -> LearnedLimits:
        return LearnedLimits(self.route, {**self._limits, name: _Limit(value, term, term)})
