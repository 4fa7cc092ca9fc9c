"""read, ls, find and grep, with the names and arguments that upstream's prompts expect."""

from __future__ import annotations

import json
import re
import subprocess
import sys
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from magic_hermes_governor.errors import ToolError
from magic_hermes_governor.tools import Arguments

from . import grep as grep_program
from .project_files import Project

MAX_RESULT_CHARS = 24_000  # Hermes moves a much larger result to a file, which a child cannot read
GREP_SECONDS = 20.0


def read(project: Project, arguments: Arguments) -> str:
    lines = grep_program.lines_of(project.readable(arguments.text("path", required=True)))
    first = arguments.number("offset", 1)
    if first > len(lines):
        raise ToolError(f"the file has only {len(lines)} lines")
    shown = _fitting(lines[first - 1 :], arguments.number("limit", 2_000))
    following = first + len(shown)
    more = f"\n\n[{len(lines)} lines in all; go on with offset={following}]"
    return ("\n".join(shown) or "(empty)") + (more if following <= len(lines) else "")


def ls(project: Project, arguments: Arguments) -> str:
    entries = project.readable(arguments.text("path")).iterdir()
    names = [f"{e.name}/" if e.is_dir() and not e.is_symlink() else e.name for e in entries]
    return _listing(sorted(names), arguments.number("limit", 500))


def find(project: Project, arguments: Arguments) -> str:
    names = _files(project, arguments, arguments.text("pattern", required=True))
    return _listing(names, arguments.number("limit", 1_000))


def grep(project: Project, arguments: Arguments) -> str:
    pattern, limit = arguments.text("pattern", required=True), arguments.number("limit", 100)
    pattern = re.escape(pattern) if arguments.flag("literal") else pattern
    flags = re.IGNORECASE if arguments.flag("ignoreCase") else 0
    try:
        re.compile(pattern)
    except re.error as error:
        raise ToolError(f"pattern is not a regular expression: {error}") from None
    files = _files(project, arguments, arguments.text("glob") or "*")
    query = [pattern, flags, files, min(arguments.number("context"), 20), limit + 1]
    try:
        found = subprocess.check_output(
            [sys.executable, "-I", "-S", grep_program.__file__],
            input=json.dumps(query).encode(),
            cwd=project.root,
            timeout=GREP_SECONDS,
        )
    except subprocess.SubprocessError:
        raise ToolError("the search did not finish; narrow its pattern or its path") from None
    return _listing(json.loads(found), limit)


def _files(project: Project, arguments: Arguments, glob: str) -> list[str]:
    start = project.readable(arguments.text("path"))
    start.stat()  # a misspelt folder is an error, not an empty result
    patterns = _spellings(glob.removeprefix("./"))

    def matches(name: str) -> bool:
        forms = (name, Path(name).name, (project.root / name).relative_to(start).as_posix())
        return any(fnmatchcase(form, pattern) for form in forms for pattern in patterns)

    return list(filter(matches, project.files(start)))


def _spellings(glob: str) -> list[str]:
    """fnmatch knows neither `{a,b}` nor a `**/` that stands for no folder at all."""
    braces = re.fullmatch(r"(.*?)\{(.*?)\}(.*)", glob)
    globs = [braces[1] + each + braces[3] for each in braces[2].split(",")] if braces else [glob]
    return globs + [each.replace("**/", "") for each in globs]


def _listing(rows: Sequence[str], limit: int) -> str:
    shown = _fitting(rows, limit)
    if len(shown) < len(rows):
        shown.append("[there are more]")
    return "\n".join(shown) or "Nothing found."


def _fitting(rows: Sequence[str], limit: int) -> list[str]:
    shown: list[str] = []
    room = MAX_RESULT_CHARS
    for row in rows[:limit]:
        if len(row) > room:
            return shown or [f"{row[:room]} [cut short]"]
        shown.append(row)
        room -= len(row) + 1
    return shown
