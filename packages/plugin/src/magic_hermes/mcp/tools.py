"""Our tools as another agent is offered them: it has no conversation of ours, so no ordinals."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from magic_hermes_governor.tools import REF_PROPERTIES, TOOLS, Tool


class Offered(NamedTuple):
    tool: Tool
    is_read_only: bool


def _search() -> Tool:
    tool = TOOLS["ctx_search"]
    return replace(
        tool,
        description="Search this project's memories and its conversations with every agent:"
        " messages, tool output and paths. Use a few distinctive words.",
        properties={name: each for name, each in tool.properties.items() if name != "sources"},
    )


def _expand() -> Tool:
    description = "Read the whole message or memory that a ref names."
    return replace(TOOLS["ctx_expand"], description=description, properties=REF_PROPERTIES)


OFFERED = {
    each.tool.name: each
    for each in (
        Offered(_search(), is_read_only=True),
        Offered(_expand(), is_read_only=True),
        Offered(TOOLS["ctx_memory"], is_read_only=False),
    )
}
