"""`magic-hermes mcp`."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from magic_hermes_governor.journal import Edit
from magic_hermes_governor.text import one_line, storable
from magic_hermes_governor.tools import ToolContext

from ..profile.recap import recap_sources
from ..profile.search import search_options
from .context import CommandError, Context, attach


def configure(parser: argparse.ArgumentParser) -> None:
    attach(parser, _run)


def _run(context: Context, arguments: argparse.Namespace) -> None:
    if find_spec("mcp") is None:
        raise CommandError("the MCP server needs the `mcp` package: install magic-hermes[mcp]")
    from ..mcp.server import serve
    from ..mcp.tools import AgentContext

    search = search_options(context.home, context.settings, context.warn, live=True)

    @contextmanager
    def open_context(writes: bool, agent: str) -> Iterator[ToolContext]:
        """Afresh for each call, as a shell command would: Hermes may have changed anything."""
        call = Context(context.home)
        with call.cleanup:
            journal = call.writable_journal if writes else call.journal
            if writes:
                call.profile.keep(call.viewer, journal)
            edit = Edit(f"agent {one_line(storable(agent), 40)}".strip())
            memories = call.profile.memories(call.viewer, lambda: journal, edit)
            sources = recap_sources(call.profile, call.viewer, journal)
            yield AgentContext(sources.visibility, memories, search=search, sources=sources)

    serve(open_context)
