"""What upstream asks of its host."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from ._files import Json
from ._types import ChildRequest, ChildResult, Entry, Notice, SessionInfo, ToolResult
from ._wire import child_result_to_wire, entry_to_wire, schemas_from_wire, tool_result_from_wire


class Host:
    """Override what you can provide.

    Each method runs in a thread of its own, at any time, also with no call in progress. An
    exception becomes a failure that upstream handles.
    """

    def run_child(self, request: ChildRequest) -> ChildResult:
        """Run an agent to its end."""
        return ChildResult(error="This host runs no agents.")

    def notify(self, notice: Notice) -> None:
        """Show text that no running command collects. Notices arrive one at a time, in order."""

    def list_sessions(self) -> Iterable[SessionInfo]:
        """List the conversations that the Dreamer's retrospective and primers may read."""
        return ()

    def load_session(self, session_id: str) -> Iterable[Entry]:
        """Return the branch of a conversation that `list_sessions` named."""
        return ()


def answer(
    host: Host,
    method: str,
    params: Json,
    cancelled: threading.Event,
    call_child_tool: Callable[[Json], Json],
) -> Json | Iterator[Json] | None:
    match method:
        case "run_child":
            request = _child_request(params, cancelled, call_child_tool)
            return child_result_to_wire(host.run_child(request))
        case "notify":
            host.notify(Notice(**params["notice"]))
            return None
        case "list_sessions":
            return (
                {"id": each.id, "cwd": str(each.project), "modified": each.modified}
                for each in host.list_sessions()
            )
        case "load_session":
            return map(entry_to_wire, host.load_session(params["id"]))
    raise ValueError(f"unknown method {method}")


def _child_request(
    params: Json, cancelled: threading.Event, call_child_tool: Callable[[Json], Json]
) -> ChildRequest:
    def call_tool(name: str, arguments: Mapping[str, Any]) -> ToolResult:
        call = {"child": params["child"], "name": name, "args": dict(arguments)}
        return tool_result_from_wire(call_child_tool(call))

    return ChildRequest(
        role=params["role"],
        system_prompt=params["systemPrompt"],
        prompt=params["prompt"],
        model=params["model"],
        tool_names=tuple(params["toolNames"]),
        tools=schemas_from_wire(params["tools"]),
        call_tool=call_tool,
        cancelled=cancelled,
        cwd=Path(params["cwd"]),
        session_id=params["session"],
        thinking=params["thinking"],
        temperature=params["temperature"],
        max_output_tokens=params["maxOutputTokens"],
    )
