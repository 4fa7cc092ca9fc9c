"""What Hermes gives every agent that a child must not have, and what a child must not disturb."""

from __future__ import annotations

from contextlib import AbstractContextManager, nullcontext
from functools import cache
from types import SimpleNamespace
from typing import Any

from ...magic_context.agents.job import Job
from .. import compat
from . import registry


def as_a_child() -> AbstractContextManager[None]:
    """Keeps the process-wide HERMES_SESSION_ID, which building an agent would overwrite."""
    if (context := compat.delegated_child_context()) is None:
        _spare_the_session_id()
        return nullcontext()
    return context


def confine(agent: Any, job: Job) -> None:
    # In a kanban worker, or once an MCP server has connected, Hermes adds tools unasked.
    names = {tool.name for tool in job.tools}
    agent.tools = [tool for tool in agent.tools if tool["function"]["name"] in names]
    agent.valid_tool_names = names
    agent._skip_mcp_refresh = True
    # Hermes appends the AGENTS.md beside any path in a call's arguments, even a refused one.
    agent._subdirectory_hints = SimpleNamespace(check_tool_call=_nothing)
    agent._cached_system_prompt = job.system_prompt  # in place of Hermes' persona
    agent._dump_api_request_debug = _nothing  # writes a failed request among the sessions
    agent._print_fn = _nothing
    agent.suppress_status_output = True
    agent.tool_delay = 0


@cache
def _spare_the_session_id() -> None:
    """For 0.19. To restore the variable afterwards would leave it wrong for a second or so."""
    from gateway import session_context

    publish = session_context.set_current_session_id

    def set_current_session_id(session_id: str) -> None:
        if registry.being_built.get() is None:
            publish(session_id)

    session_context.set_current_session_id = set_current_session_id


def _nothing(*_: Any, **__: Any) -> None:
    return None
