"""How the plugin's engine and middleware, which serve every agent, recognise a child."""

from __future__ import annotations

from contextvars import ContextVar
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .engine import ChildEngine

being_built: ContextVar[ChildEngine | None] = ContextVar("magic_hermes_child", default=None)
by_session: dict[str, ChildEngine] = {}
