"""One background call of a model, which the host makes for us."""

from __future__ import annotations

import threading
from typing import Any, NamedTuple, Protocol

from .model import Model, Usage


class Completion(NamedTuple):
    text: str
    truncated: bool
    usage: Usage


class Completer(Protocol):
    def complete(
        self,
        conversation: Model,
        wanted: str | None,
        messages: list[dict[str, str]],
        cancelled: threading.Event,
        **options: Any,
    ) -> Completion:
        """Ask `wanted`, a `provider/model`, else the auxiliary route, else the conversation's."""
