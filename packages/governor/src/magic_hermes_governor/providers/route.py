"""Apply one model's limits and rules to the requests of one conversation."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Protocol

from ..model import ChatModel
from ..tokens import text_tokens
from . import limits
from .chat import CHAT
from .common import Payload, RequestFormat
from .limits import Budget, LearnedLimits, Mode
from .refusals import Refusal
from .remedies import Remedy, SentRequest, cut_at, remedy
from .rules import for_chat_model
from .thinking import with_valid_thinking, without_signed_thinking

_COUNTING_SLACK = 1.1  # a reply cap that is too high gets the request refused
_LIMITS, _THINKING = "provider limits", "thinking bindings"
_PEAK = "highest count"


class RouteState(Protocol):
    """JSON objects by name. A dict serves for an agent that must leave no trace."""

    def get(self, key: str, /) -> dict[str, Any] | None: ...

    def __setitem__(self, key: str, value: dict[str, Any], /) -> None: ...


@dataclass(frozen=True)
class Route:
    state: RouteState
    model: ChatModel

    def unsaved_state(self) -> RouteState:
        """Return a copy of what is known, whose changes are kept nowhere."""
        return {key: self.state.get(key) or {} for key in (_LIMITS, _THINKING)}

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

    def finish(self, request_format: RequestFormat, sent: SentRequest) -> SentRequest:
        """Apply the model's rules to a request. Nothing may edit it after this."""
        learned, name = self._learned, self.model.name
        prompt = int(max(sent.tokens, sent.estimate) * _COUNTING_SLACK)
        room = max(sent.budget.window - prompt, sent.budget.reply)
        request = limits.with_reply_capped(self._capped(sent.request), room)
        if request_format is CHAT:
            request = for_chat_model(request, name, strict_roles=bool(learned.get("roles")))
        if "messages" in request and self._signs_thinking:
            known, was_refused = self.state.get(_THINKING) or {}, bool(learned.get("thinking"))
            request, bindings = with_valid_thinking(request, known, always_bound=was_refused)
            self.state[_THINKING] = bindings
        return sent._replace(request=request)

    def finish_messages(self, messages: list[Payload]) -> list[Payload]:
        """Apply the model's rules to chat messages, around which the host builds a request."""
        if self._signs_thinking:
            return without_signed_thinking(messages)
        if self.model.api_mode in ("", "chat_completions"):
            strict = bool(self._learned.get("roles"))
            request = for_chat_model({"messages": messages}, self.model.name, strict_roles=strict)
            return list(request["messages"])
        return messages

    def observe_answer(self) -> None:
        if (aged := self._learned.after_answer()) != self._learned:
            self.state[_LIMITS] = aged.to_json()

    def observe_count(self, sent: SentRequest, counted: int) -> str:
        """Learn from the provider's count of a prompt, and return what to tell the user."""
        stored = self.state.get(_PEAK) or {}
        window, peak = cut_at(counted, sent, stored.get(self.model.name, {}))
        self.state[_PEAK] = {self.model.name: {} if window else peak}
        if not 0 < window < sent.budget.window:
            return ""
        notice = self.observe_refusal(Refusal("window", window), sent).notice
        return f"the server cuts long prompts without saying so: {notice}"

    def observe_refusal(self, refusal: Refusal, sent: SentRequest) -> Remedy:
        found = remedy(refusal, sent, self._learned)
        self.state[_LIMITS] = found.learned.to_json()
        if refusal.kind == "thinking":
            self.state[_THINKING] = {}
        return found

    @property
    def _signs_thinking(self) -> bool:
        return "claude" in self.model.name.lower() or bool(self._learned.get("thinking"))

    @property
    def _learned(self) -> LearnedLimits:
        route = f"{self.model.qualified_name}/{self.model.window}"
        return LearnedLimits.from_json(self.state.get(_LIMITS) or {}, route)

    def _capped(self, request: Payload) -> Payload:
        cap = self._learned.get("reply")
        return limits.with_reply_capped(request, cap) if cap else request
