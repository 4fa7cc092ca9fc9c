"""A request on its way out: what it was made from, and its form for the provider."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..fitting.governor import Draft, Fitted
from ..journal.state import Slot
from ..model import Usage
from ..providers.common import Payload, RequestFormat
from ..providers.limits import Budget
from ..providers.rules import merge_users
from ..tokens import message_tokens, text_tokens
from .backend import RenderInput


@dataclass(frozen=True)
class PreparedRequest:
    given: RenderInput
    draft: Draft
    budget: Budget
    fitted: Fitted
    extends_last: bool
    """False when something that the model was shown before has changed or gone."""

    def event(self, backend: str, usage: Usage) -> dict[str, Any]:
        """What the journal keeps of it, once it is answered."""
        parts = {"system": text_tokens(self.fitted.system), "tools": self.budget.tools}
        parts |= {"summary": 0, "messages": 0, "output": 0}
        for item in self.fitted.items:
            is_output = item.message.role == "tool"
            part = "output" if is_output else "messages" if item.position else "summary"
            parts[part] += message_tokens(item.message)
        tokens = usage.prompt or self.fitted.tokens
        scale = tokens / max(sum(parts.values()), 1)
        return {
            "backend": backend,
            "ordinal": len(self.given.history.entries),
            "window": self.budget.window,
            "tokens": tokens,
            "cached": usage.cache_read,
            "parts": {name: round(estimate * scale) for name, estimate in parts.items()},
        }


def with_history(request_format: RequestFormat, request: Payload, fitted: Fitted) -> Payload:
    messages = merge_users([item.message for item in fitted.items])
    return request_format.write(request, fitted.system, messages)


@dataclass(frozen=True)
class SavedRouteState:
    """Keeps what a route learns in a conversation's state."""

    recall: Callable[[Slot[Any]], Any]
    keep: Callable[[Slot[Any], Any], None]

    def get(self, key: str, /) -> Any:
        return self.recall(Slot(key, {}))

    def __setitem__(self, key: str, value: dict[str, Any], /) -> None:
        self.keep(Slot(key, {}), value)
