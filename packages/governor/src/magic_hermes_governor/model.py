"""The model that an agent talks to, what it reported, and how it is called in the background."""

from __future__ import annotations

import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol


@dataclass(frozen=True)
class ChatModel:
    name: str = ""
    window: int = 128_000
    provider: str = ""
    api_mode: str = ""
    base_url: str = field(default="", repr=False)
    api_key: Any = field(default="", repr=False)
    """A string, or a function that returns one."""

    @property
    def qualified_name(self) -> str:
        return f"{self.provider}/{self.name}"

    @property
    def runtime(self) -> dict[str, Any]:
        """Describe the route as Hermes does."""
        route = {"provider": self.provider, "base_url": self.base_url, "api_mode": self.api_mode}
        return {"model": self.name, "api_key": self.api_key, **route}


@dataclass(frozen=True)
class Usage:
    prompt: int = 0
    """The whole prompt, cached or not."""
    cache_read: int = 0
    cache_write: int = 0
    output: int = 0

    @classmethod
    def from_hermes(cls, usage: Mapping[str, Any]) -> Usage:
        def count(name: str) -> int:
            return int(usage.get(name) or 0)

        read, written = count("cache_read_tokens"), count("cache_write_tokens")
        prompt = max(count("prompt_tokens"), count("input_tokens") + read + written)
        return cls(prompt, read, written, count("completion_tokens"))


class Completion(NamedTuple):
    text: str
    truncated: bool
    usage: Usage


class Completer(Protocol):
    def complete(
        self,
        conversation: ChatModel,
        wanted: str | None,
        messages: list[dict[str, str]],
        cancelled: threading.Event,
        **options: Any,
    ) -> Completion:
        """Ask `wanted`, a `provider/model`, else the auxiliary route, else the conversation's."""

    def can_resend(self, conversation: ChatModel) -> bool:
        """Tell whether `send` can reach this model, and no other one is set to summarise for it."""

    def send(
        self, conversation: ChatModel, request: dict[str, Any], cancelled: threading.Event
    ) -> Completion:
        """Send a request that is already in the provider's format, and run no tool."""

    def has_one_slot(self, conversation: ChatModel) -> bool:
        """Tell whether a background call may keep this model's next turn waiting."""


class Embedder(Protocol):
    @property
    def name(self) -> str:
        """Return a name that differs whenever the vectors would."""

    def embed(self, texts: Sequence[str], *, urgent: bool = False) -> Sequence[Sequence[float]]:
        """Return a vector for each text. Someone is waiting for an `urgent` one."""
