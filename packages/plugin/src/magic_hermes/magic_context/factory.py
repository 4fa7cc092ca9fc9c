"""What the installed copy offers: its tools, its commands and a backend for each conversation."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import magic_hermes_bridge as bridge
from magic_hermes_governor.conversation import Backend, ConversationContext, EmbeddedFactory
from magic_hermes_governor.providers import portable_schema
from magic_hermes_governor.viewer import Viewer

from . import tools
from .agents.runner import AgentRunner
from .backend import MagicContextBackend
from .session import BACKOFF_SECONDS, SLOW_FAILURE_SECONDS

T = TypeVar("T")

_LOAD_SECONDS = 30


class MagicContextFactory:
    name = "magic-context"

    def __init__(self, runtime: bridge.Runtime, runner: AgentRunner) -> None:
        """Raises `bridge.Unavailable` if the copy does not load, or its config switches it off."""
        self._runtime, self._runner = runtime, runner
        self._backoff_until = 0.0
        with suppress(bridge.SidecarError, bridge.StoreRefused, bridge.UpstreamError):
            self._ask(bridge.list_commands)

    def tool_schemas(self, viewer: Viewer) -> list[dict[str, Any]]:
        with suppress(bridge.BridgeError):
            if schemas := self._ask(bridge.tool_schemas, viewer.learning.directory):
                return tools.extended(map(_as_offered, schemas))
        # The arguments are the same, and an agent cannot be given tools later.
        return EmbeddedFactory().tool_schemas(viewer)

    def commands(self) -> dict[str, str]:
        with suppress(bridge.BridgeError):
            offered = self._ask(bridge.list_commands)
            return {c.name: c.description for c in offered if c.name.startswith("ctx-")}
        return {}

    def open(self, context: ConversationContext) -> Backend:
        return MagicContextBackend(self._runtime, self._runner, context)

    def _ask(self, listing: Callable[..., tuple[T, ...]], *project: Path) -> tuple[T, ...]:
        """Every new agent asks more than once, so a sidecar that hangs is given a rest."""
        if (started := time.monotonic()) < self._backoff_until:
            return ()
        try:
            return listing(self._runtime, *project, timeout=_LOAD_SECONDS)
        except bridge.BridgeError:
            if time.monotonic() - started > SLOW_FAILURE_SECONDS:
                self._backoff_until = time.monotonic() + BACKOFF_SECONDS
            raise


def _as_offered(schema: bridge.ToolSchema) -> bridge.ToolSchema:
    description = schema.description
    if schema.name == "ctx_reduce":
        description += " An empty drop says how full your context is."
    return replace(schema, description=description, parameters=portable_schema(schema.parameters))
