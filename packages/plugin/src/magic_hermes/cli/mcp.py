"""`magic-hermes mcp`."""

from __future__ import annotations

from functools import partial
from importlib.util import find_spec

from ..commands.caller import Caller
from ..commands.command import CommandError, CommandSpec, Options, Result
from ..profile.search import search_options
from .shell import ShellCaller


def _run(caller: Caller, _: Options) -> Result:
    if find_spec("mcp") is None:
        raise CommandError("the MCP server needs the `mcp` package: install magic-hermes[mcp]")
    from ..mcp.server import serve

    search = search_options(caller.home, caller.settings, caller.warn, live=True)
    serve(partial(ShellCaller, caller.home, is_local=True), search)
    return Result(None, [])


MCP = CommandSpec(_run)
