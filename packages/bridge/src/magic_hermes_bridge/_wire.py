"""Our values as the sidecar spells them, and back."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path

from ._files import Json
from ._types import ChildResult, Command, Entry, Handshake, Model, ToolResult, ToolSchema

# Upstream makes ids of these shapes for itself.
_RESERVED_ID = re.compile(r"^$|^(pi-msg|synth-user)-|:(p|file)\d+$")


def entry_to_wire(entry: Entry) -> Json:
    if _RESERVED_ID.search(entry.id):
        raise ValueError(f"The entry id {entry.id!r} has a shape that Magic Context reserves.")
    message = entry.message() if callable(entry.message) else entry.message
    return {"id": entry.id, "timestamp": entry.timestamp, "message": message}


def model_to_wire(model: Model) -> Json:
    return {
        "provider": model.provider,
        "id": model.id,
        "contextWindow": model.context_window,
        "maxTokens": model.max_tokens,
        "historianWindow": model.historian_window,
        "seesImages": model.sees_images,
    }


def child_result_to_wire(result: ChildResult) -> Json:
    usage = {
        "input": result.usage.input,
        "output": result.usage.output,
        "cacheRead": result.usage.cache_read,
        "cacheWrite": result.usage.cache_write,
    }
    calls = [
        {
            "name": call.name,
            "arguments": dict(call.arguments),
            "result": call.result.text,
            "isError": call.result.is_error,
        }
        for call in result.tool_calls
    ]
    return {
        "text": result.text,
        "error": result.error,
        "truncated": result.truncated,
        "toolCalls": calls,
        "usage": {**usage, "totalTokens": sum(usage.values())},
    }


def tool_result_from_wire(result: Json) -> ToolResult:
    return ToolResult(result["text"], result["isError"])


def schemas_from_wire(tools: Iterable[Json]) -> tuple[ToolSchema, ...]:
    return tuple(ToolSchema(**tool) for tool in tools)


def handshake_from_wire(hello: Json, store: Path) -> Handshake:
    commands = tuple(Command(**command) for command in hello["commands"])
    tools = schemas_from_wire(hello["tools"])
    edits = (hello["harnessEdit"], hello["historianEdit"])
    return Handshake(
        tools, commands, store, *edits, hello["dreamer"], tuple(hello["missingGuards"])
    )
