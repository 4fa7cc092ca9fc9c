"""The file tools that a child can be given. There is no shell among them."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import Any

from magic_hermes_governor.errors import ToolError
from magic_hermes_governor.tools import Arguments

from . import read_tools, write_tools
from .job import Tool
from .project_files import WRITABLE, Project

_Run = Callable[[Project, Mapping[str, Any]], str]


def _lenient(run: Callable[[Project, Arguments], str]) -> _Run:
    return lambda project, given: run(project, Arguments(given))


def _takes(*required: str, **optional: str) -> dict[str, Any]:
    types = {**dict.fromkeys(required, "string"), **optional}
    properties = {name: {"type": kind} for name, kind in types.items()}
    return {"type": "object", "properties": properties, "required": list(required)}


_DOCUMENTS = f"the project's {' or '.join(WRITABLE)}"
_TOOLS: dict[str, tuple[_Run, str, dict[str, Any]]] = {
    "read": (
        _lenient(read_tools.read),
        "Read a text file in the project: `limit` lines from line `offset`, counted from 1.",
        _takes("path", offset="integer", limit="integer"),
    ),
    "ls": (
        _lenient(read_tools.ls),
        "List a folder in the project; by default its root.",
        _takes(path="string", limit="integer"),
    ),
    "find": (
        _lenient(read_tools.find),
        "Find the project's files under `path` by a glob such as `*.py` or `src/**/*.{ts,tsx}`.",
        _takes("pattern", path="string", limit="integer"),
    ),
    "grep": (
        _lenient(read_tools.grep),
        "Search the project's files under `path` for a regular expression. `glob` narrows the"
        " files, and `context` adds that many lines around each match.",
        _takes(
            "pattern",
            path="string",
            glob="string",
            ignoreCase="boolean",
            literal="boolean",
            context="integer",
            limit="integer",
        ),
    ),
    "write": (write_tools.write, f"Create or replace {_DOCUMENTS}.", _takes("path", "content")),
    "edit": (
        write_tools.edit,
        f"In {_DOCUMENTS}, replace `oldText`, which must occur exactly once, with `newText`.",
        _takes("path", "oldText", "newText"),
    ),
}


def file_tools(project: Project, names: Collection[str]) -> list[Tool]:
    """Those of the named tools that exist here."""
    return [
        Tool(name, description, parameters, partial(_run, run, project))
        for name, (run, description, parameters) in _TOOLS.items()
        if name in names
    ]


def _run(run: _Run, project: Project, given: Mapping[str, Any]) -> str:
    try:
        return run(project, given)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise ToolError(f"{given.get('path') or '.'}: {reason}") from None
