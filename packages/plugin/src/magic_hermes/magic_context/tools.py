"""Upstream's tools, and the two things that the journal adds to them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any

import magic_hermes_bridge as bridge
from magic_hermes_governor.errors import ToolError
from magic_hermes_governor.redaction import mask
from magic_hermes_governor.search import search
from magic_hermes_governor.tools import (
    MAX_HITS,
    REF_PROPERTIES,
    Arguments,
    ToolContext,
    masking_notice,
    show_hit,
    the_question,
)
from magic_hermes_governor.tools import call_tool as call_own_tool

CallUpstream = Callable[[str, Mapping[str, Any]], bridge.ToolResult]

_JOURNAL_HITS = 5


def extended(schemas: Iterable[bridge.ToolSchema]) -> list[dict[str, Any]]:
    tools = []
    for schema in schemas:
        parameters = dict(schema.parameters)
        if schema.name == "ctx_expand":
            parameters["properties"] = {**parameters["properties"], **REF_PROPERTIES}
        tools.append(
            {"name": schema.name, "description": schema.description, "parameters": parameters}
        )
    return tools


def call_tool(
    context: ToolContext, upstream: CallUpstream, name: str, given: Mapping[str, Any]
) -> str:
    arguments = Arguments(given)
    if name == "ctx_expand" and arguments.text("ref"):
        return call_own_tool(context, name, given)
    if name == "ctx_search":
        return _search(context, upstream, given)
    try:
        answer = _text(upstream(name, with_content_masked(given)))
        return answer + masking_notice(str(given.get("content", "")))
    except bridge.SidecarError as error:
        raise ToolError(f"{error} It is not known whether the call took effect.") from error


def _search(context: ToolContext, upstream: CallUpstream, given: Mapping[str, Any]) -> str:
    """Upstream indexes neither tool output nor paths, and nothing that it has yet to summarise."""
    arguments = Arguments(given)
    query = arguments.text("query", required=True)
    try:
        found = _text(upstream("ctx_search", given))
    except bridge.BridgeError as error:
        found = f"Magic Context could not be searched. {error}"
    if "message" not in (given.get("sources") or ["message"]):
        return found
    limit = _JOURNAL_HITS
    with suppress(ToolError):
        limit = min(arguments.number("limit", limit), MAX_HITS)
    skip = the_question(context)
    hits = search(context.visibility, query, limit=limit, sources=["message"], skip=skip)
    # Upstream numbers messages in its own way, so these are named by ref alone.
    shown = [show_hit(context, h, with_ordinal=False) for h in hits if h.text not in found]
    heading = "From the full record, tool output included; ctx_expand(ref=...) shows more:"
    return "\n\n".join([found, heading, *shown]) if shown else found


def with_content_masked(arguments: Mapping[str, Any]) -> Mapping[str, Any]:
    """`content` is what ctx_memory and ctx_note save."""
    content = arguments.get("content")
    return {**arguments, "content": mask(content)} if isinstance(content, str) else arguments


def _text(result: bridge.ToolResult) -> str:
    if result.is_error:
        raise ToolError(result.text)
    return result.text
