"""A request and a reply, the same in every wire format. The product shares none of this code."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any

_call_numbers = count(1)


@dataclass(frozen=True)
class Call:
    name: str
    arguments: dict[str, Any]
    id: str = field(default_factory=lambda: f"call_{next(_call_numbers)}")


@dataclass(frozen=True)
class Seen:
    role: str
    text: str = ""
    calls: tuple[Call, ...] = ()
    answers: str = ""
    images: int = 0

    @property
    def tokens(self) -> int:
        calls = "".join(c.name + json.dumps(c.arguments, ensure_ascii=False) for c in self.calls)
        return 4 + count_tokens(self.text + calls) + 1_000 * self.images


@dataclass
class Request:
    model: str
    system: str
    tools: list[Any]
    messages: list[Seen]
    reply_limit: int = 0
    body: dict[str, Any] = field(default_factory=dict)
    path: str = ""
    key: str = ""
    body_bytes: int = 0
    tokens: int = 0
    cached: int = 0
    rejection: str = ""

    @property
    def text(self) -> str:
        """Everything that the model can read."""
        calls = (
            json.dumps(c.arguments, ensure_ascii=False) for m in self.messages for c in m.calls
        )
        return "\n".join([self.system, *(message.text for message in self.messages), *calls])

    @property
    def prompt(self) -> str:
        return next(m.text for m in reversed(self.messages) if m.role == "user")

    @property
    def results(self) -> list[str]:
        """Of the calls that the model has just made."""
        last_step = max(i for i, message in enumerate(self.messages) if message.role != "tool")
        return [message.text for message in self.messages[last_step + 1 :]]

    def offers(self, tool: str) -> bool:
        return f'"name": "{tool}"' in json.dumps(self.tools)

    def extends(self, earlier: Request) -> bool:
        same_head = (self.system, self.tools) == (earlier.system, earlier.tools)
        return same_head and self.messages[: len(earlier.messages)] == earlier.messages


@dataclass(frozen=True)
class Reply:
    text: str = ""
    calls: Sequence[Call] = ()
    thinking: str = ""
    status: int = 200
    """0 hangs up. Any other status but 200 makes `text` the message of an error."""


def count_tokens(text: str) -> int:
    """Four characters to a token, and one for each CJK character."""
    wide = (len(text.encode("utf-8", "surrogatepass")) - len(text)) // 2
    return (len(text) - wide) // 4 + wide


def fault_in(messages: Sequence[Seen]) -> str:
    """Why a provider would refuse these messages, if it would."""
    waiting: list[str] = []
    for message in messages:
        if message.role == "tool":
            if message.answers not in waiting:
                return f"the result for {message.answers} follows no such call"
            waiting.remove(message.answers)
        elif waiting:
            break
        elif not (message.text.strip() or message.calls or message.images):
            return f"a {message.role} message has no content"
        else:
            waiting = [call.id for call in message.calls]
    if waiting:
        return f"these calls have no result: {', '.join(waiting)}"
    if not messages or messages[-1].role == "assistant":
        return "the conversation must end on the user's side"
    return ""
