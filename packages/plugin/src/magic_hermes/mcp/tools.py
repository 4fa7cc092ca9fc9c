"""Our tools as another agent is offered them: it has no conversation of ours, so no ordinals."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

from magic_hermes_governor.journal import Messages
from magic_hermes_governor.recap import (
    brief_of,
    chosen_conversation,
)
from magic_hermes_governor.search import SearchOptions
from magic_hermes_governor.tools import REF_PROPERTIES, TOOLS, Arguments, Tool, ToolContext

from ..commands.caller import Caller
from ..commands.recap import RECAP, recap_sources


@dataclass(frozen=True, kw_only=True)
class AgentContext(ToolContext):
    caller: Caller


class Offered(NamedTuple):
    tool: Tool
    is_read_only: bool

    def call(self, caller: Caller, search: SearchOptions, arguments: Arguments) -> str:
        journal = caller.journal if self.is_read_only else caller.writable_journal
        if not self.is_read_only:
            caller.profile.keep(caller.viewer, journal)
        messages, memories = Messages(journal, caller.viewer), caller.memories(journal)
        context = AgentContext(
            messages, memories, search=search, author=caller.author, caller=caller
        )
        text = self.tool.run(context, arguments)
        caller.finish()
        return text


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


def _recap() -> Tool:
    def run(context: ToolContext, arguments: Arguments) -> str:
        given = {name: text for name in tool.properties if (text := arguments.text(name))}
        return "\n".join(RECAP.call(_caller(context), **given).lines)

    tool = TOOLS["ctx_recap"]
    return replace(tool, run=run)


def _handoff() -> Tool:
    def run(context: ToolContext, arguments: Arguments) -> str:
        session = chosen_conversation(context.messages, arguments.text("session"))
        caller = _caller(context)
        return brief_of(recap_sources(caller, caller.viewer), session)

    return Tool(
        "ctx_handoff",
        "A brief of the latest work in this project, to go on from: how it stands, what"
        " was said, the commits, files and uncommitted changes.",
        {"session": _text("Another conversation than the latest.")},
        run,
    )


def _caller(context: ToolContext) -> Caller:
    assert isinstance(context, AgentContext)
    return context.caller


def _text(description: str) -> dict[str, str]:
    return {"type": "string", "description": description}


OFFERED = {
    each.tool.name: each
    for each in (
        Offered(_search(), is_read_only=True),
        Offered(_expand(), is_read_only=True),
        Offered(_recap(), is_read_only=True),
        Offered(_handoff(), is_read_only=True),
        Offered(TOOLS["ctx_memory"], is_read_only=False),
    )
}
