"""Upstream's tools, and what the journal adds to them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

import magic_hermes_bridge as bridge
from magic_hermes_governor.errors import ToolError
from magic_hermes_governor.language import ALL_TIME
from magic_hermes_governor.memory import CATEGORIES, refuse_credential
from magic_hermes_governor.secrets import mask
from magic_hermes_governor.tools import (
    MAX_HITS,
    PERIOD_PROPERTIES,
    REF_PROPERTIES,
    TOOLS,
    UNTIL_PROPERTY,
    Arguments,
    ToolContext,
    elsewhere,
    find,
    later_note,
    period_of,
    show_hit,
)
from magic_hermes_governor.tools import call_tool as call_own_tool

from .memory_writer import CallUpstream
from .screening import MemoryScreen

_JOURNAL_HITS = 5


def extended(schemas: Iterable[bridge.ToolSchema]) -> list[dict[str, Any]]:
    tools = []
    for schema in schemas:
        parameters = dict(schema.parameters)
        if schema.name == "ctx_expand":
            parameters["properties"] = {**parameters["properties"], **REF_PROPERTIES}
        if schema.name == "ctx_search":
            parameters["properties"] = {**parameters["properties"], **PERIOD_PROPERTIES}
        description = schema.description
        if schema.name == "ctx_memory":
            category = {"type": "string", "enum": list(CATEGORIES)}
            parameters["properties"] = {
                **parameters["properties"],
                "category": category,
                **UNTIL_PROPERTY,
            }
            description += "\nThe category PERSONAL is for facts about the user, in every project."
        tools.append({"name": schema.name, "description": description, "parameters": parameters})
    return [*tools, TOOLS["ctx_recap"].schema()]


def call_tool(
    context: ToolContext, upstream: CallUpstream, name: str, given: Mapping[str, Any]
) -> str:
    arguments = Arguments(given)
    if name == "ctx_expand" and arguments.text("ref"):
        return _cited_memory(context, arguments.text("ref")) or call_own_tool(context, name, given)
    if name == "ctx_recap":
        return call_own_tool(context, name, given)
    if name == "ctx_search":
        return _search(context, upstream, given)
    try:
        if name == "ctx_memory":
            return call_own_tool(context, name, given)  # which writes through upstream's
        refuse_credential(arguments.text("content"), context.messages)
        return _text(upstream(name, given))
    except bridge.SidecarError as error:
        raise ToolError(f"{error} It is not known whether the call took effect.") from error


def _cited_memory(context: ToolContext, ref: str) -> str:
    memories = context.memories.active() if ref.startswith("memory") else []
    return next((memory.shown for memory in memories if memory.ref == ref), "")


def _search(context: ToolContext, upstream: CallUpstream, given: Mapping[str, Any]) -> str:
    """Search upstream, and add the journal's hits: other conversations, output and dates."""
    arguments = Arguments(given)
    query, period = arguments.text("query"), period_of(context, arguments)
    if not query and period == ALL_TIME:
        raise ToolError("query is required, unless since or until is given")
    limit = _JOURNAL_HITS if period == ALL_TIME else 2 * _JOURNAL_HITS
    with suppress(ToolError):
        limit = min(arguments.number("limit", limit), MAX_HITS)
    sources = [s for s in ("memory", "message") if s in (given.get("sources") or [s])]
    hits = find(context, query, limit=limit, sources=sources, period=period)
    theirs = _searched_by_upstream(upstream, given) if period == ALL_TIME else ""
    theirs = MemoryScreen(context.messages, context.memories).hits(theirs)
    # Upstream numbers messages in its own way, so these are named by ref alone.
    shown = [
        show_hit(context, h, with_ordinal=False) for h in hits if h.later or h.text not in theirs
    ]
    heading = "From the full record, tool output included; ctx_expand(ref=...) shows more:"
    others = elsewhere(context, query, period)
    parts = [theirs, *([heading, *shown, *later_note(hits)] if shown else []), others]
    return "\n\n".join(filter(None, parts)) or "Nothing matches."


def _searched_by_upstream(upstream: CallUpstream, given: Mapping[str, Any]) -> str:
    known = {name: value for name, value in given.items() if name not in PERIOD_PROPERTIES}
    try:
        return mask(_text(upstream("ctx_search", known)))
    except bridge.BridgeError as error:
        return f"Magic Context could not be searched. {error}"


def _text(result: bridge.ToolResult) -> str:
    if result.is_error:
        raise ToolError(result.text)
    return result.text
