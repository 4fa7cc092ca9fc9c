"""Where Hermes' releases differ. 0.19 is the oldest that we run on."""

from __future__ import annotations

from contextlib import AbstractContextManager, suppress
from importlib import import_module

from agent.context_engine import ContextEngine

HAS_SELECT_CONTEXT = hasattr(ContextEngine, "select_context")
"""The engine is shown the exact transcript before each request."""
HAS_TURN_COMPLETE = hasattr(ContextEngine, "on_turn_complete")


def forget_file_reads(task_id: str) -> None:
    """Hermes answers a repeated read with "unchanged", assuming that the first is still in view."""
    for name in ("tools.file_tools_read_tracking", "tools.file_tools"):
        with suppress(ImportError, AttributeError):
            import_module(name).reset_file_dedup(task_id)
            return


def delegated_child_context() -> AbstractContextManager[None] | None:
    """None on 0.19, where building any agent overwrites the process-wide session id."""
    try:
        module = import_module("agent.delegation_context")
    except ImportError:
        return None
    context: AbstractContextManager[None] = module.delegated_child_context()
    return context
