"""A conversation's dealings with one model: the room that it offers, and the rules that it sets."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Protocol, TypeVar

from ..fitting.budget import Budget, Mode
from ..journal.state import Slot
from ..model import Model
from ..providers import limits
from ..providers.chat import CHAT
from ..providers.common import Payload, RequestFormat
from ..providers.learned import LearnedLimits
from ..providers.refusals import Refusal
from ..providers.rules import for_chat_model
from ..providers.thinking import Bindings, with_valid_thinking, without_signed_thinking
from ..tokens import text_tokens
from .remedies import Remedy, Sent, remedy

T = TypeVar("T")

_COUNTING_SLACK = 1.1  # a reply cap that is too high gets the request refused
_LIMITS: Slot[dict[str, Any]] = Slot("provider limits", {})
_THINKING: Slot[Bindings] = Slot("thinking bindings", {})


class State(Protocol):
    def recall(self, slot: Slot[T]) -> T: ...

    def keep(self, slot: Slot[T], value: T) -> None: ...


class UnsavedState:
    """For an agent that must leave no trace. It starts from what the conversation knows."""

    def __init__(self, base: State | None = None) -> None:
        self._values: dict[str, Any] = {}
        if base:
            self._values = {
                _LIMITS.key: base.recall(_LIMITS),
                _THINKING.key: base.recall(_THINKING),
            }

    def recall(self, slot: Slot[T]) -> T:
        value: T = self._values.get(slot.key, slot.default)
        return value

    def keep(self, slot: Slot[T], value: T) -> None:
        self._values[slot.key] = value


@dataclass(frozen=True)
class Route:
    state: State
    model: Model

    def budget(self, request: Payload, target: int | None, mode: Mode = "hard_cascade") -> Budget:
        learned = self._learned
        window = learned.get("window") or self.model.window
        reply = limits.reply_room(self._capped(request), window)
        tools = text_tokens(limits.tool_definitions(request))
        budget = Budget(window, reply, tools, target, mode, self.model.name, learned.get("ceiling"))
        return replace(
            budget,
            images=learned.get("images") or budget.images,
            image_bytes=learned.get("image_bytes") or budget.image_bytes,
        )

    def finish(self, request_format: RequestFormat, sent: Sent) -> Sent:
        """The request as it goes out. Nothing may edit it after this."""
        learned, name = self._learned, self.model.name
        prompt = int(max(sent.fitted.tokens, sent.fitted.estimate) * _COUNTING_SLACK)
        room = max(sent.budget.window - prompt, sent.budget.reply)
        request = limits.with_reply_capped(self._capped(sent.request), room)
        if request_format is CHAT:
            request = for_chat_model(request, name, strict_roles=bool(learned.get("roles")))
        if "messages" in request and self._signs_thinking:
            known, was_refused = self.state.recall(_THINKING), bool(learned.get("thinking"))
            request, bindings = with_valid_thinking(request, known, always_bound=was_refused)
            self.state.keep(_THINKING, bindings)
        return sent._replace(request=request)

    def finish_messages(self, messages: list[Payload]) -> list[Payload]:
        """The same for chat messages, around which the host builds a request by itself."""
        if self._signs_thinking:
            return without_signed_thinking(messages)
        if self.model.api_mode in ("", "chat_completions"):
            strict = bool(self._learned.get("roles"))
            request = for_chat_model({"messages": messages}, self.model.name, strict_roles=strict)
            return list(request["messages"])
        return messages

    def observe_answer(self) -> None:
        if (aged := self._learned.after_answer()) != self._learned:
            self.state.keep(_LIMITS, aged.to_json())

    def observe_refusal(self, refusal: Refusal, sent: Sent) -> Remedy:
        found = remedy(refusal, sent, self._learned)
        self.state.keep(_LIMITS, found.learned.to_json())
        if refusal.kind == "thinking":
            self.state.keep(_THINKING, {})
        return found

    @property
    def _signs_thinking(self) -> bool:
        return "claude" in self.model.name.lower() or bool(self._learned.get("thinking"))

    @property
    def _learned(self) -> LearnedLimits:
        route = f"{self.model.qualified_name}/{self.model.window}"
        return LearnedLimits.from_json(self.state.recall(_LIMITS), route)

    def _capped(self, request: Payload) -> Payload:
        cap = self._learned.get("reply")
        return limits.with_reply_capped(request, cap) if cap else request
