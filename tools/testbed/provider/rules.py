"""What particular providers refuse, in their words. A model's name chooses its family's rules."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from itertools import pairwise

from .exchange import Reply, Request


@dataclass
class Limits:
    """Besides the window. 0 is no limit."""

    reply_tokens: int = 0
    body_bytes: int = 0
    images: int = 0

    def refusal(self, request: Request) -> Reply | None:
        if 0 < self.body_bytes < request.body_bytes:
            return Reply("Request Entity Too Large", status=413)
        if 0 < self.reply_tokens < request.reply_limit:
            return Reply(f"Range of max_tokens should be [1, {self.reply_tokens}]", status=400)
        if 0 < self.images < sum(message.images for message in request.messages):
            said = f"Too many images provided. This model supports up to {self.images} images"
            return Reply(said, status=400)
        return None


def family_fault(request: Request) -> str:
    calls = [call for message in request.messages for call in message.calls]
    if "kimi" in request.model:
        # The real model is not refused. It stops acting, which a test could overlook.
        odd = [c.id for n, c in enumerate(calls) if c.id != f"functions.{c.name}:{n}"]
        return f"Kimi would stop acting at the call id {odd[0]}" if odd else ""
    if "mistral" in request.model:
        if odd := [call.id for call in calls if not re.fullmatch("[A-Za-z0-9]{9}", call.id)]:
            return f"Tool call id was {odd[0]} but must be a-z, A-Z, 0-9, with a length of 9."
        roles = [m.role for m in request.messages if m.role != "tool" and not m.calls]
        if any(first == second for first, second in pairwise(["assistant", *roles])):
            return "Conversation roles must alternate user/assistant/user/assistant/..."
    return ""


def as_the_family_answers(request: Request, reply: Reply) -> Reply:
    """A Kimi server numbers a reply's calls from those that it sees in the history."""
    if "kimi" not in request.model:
        return reply
    seen = sum(len(message.calls) for message in request.messages)
    calls = [replace(c, id=f"functions.{c.name}:{n}") for n, c in enumerate(reply.calls, seen)]
    return replace(reply, calls=calls)
