"""Give a child agent tools to read a project and to edit two of its documents, but no shell.

The tools have the names and arguments that upstream's prompts expect.
"""

from __future__ import annotations

import codecs
import json
import os
import re
import subprocess
import sys
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from magic_hermes_governor.conversation import marks_in, refusal_of
from magic_hermes_governor.errors import ToolError
from magic_hermes_governor.files import replace_file
from magic_hermes_governor.tools import Arguments

from . import grep as grep_program
from .runner import JobTool

WRITABLE = ("ARCHITECTURE.md", "STRUCTURE.md")
MAX_FILES = 50_000
_GIT_SECONDS = 20
_TEMPLATES = (".example", ".sample", ".template")
_NOT_SOURCE = ("node_modules", "__pycache__", ".venv", "venv")
MAX_RESULT_CHARS = 24_000  # Hermes moves a much larger result to a file, which a child cannot read
GREP_SECONDS = 20.0


class Project:
    """The files that a child can reach. `private` folders are excluded, even inside it."""

    def __init__(self, root: Path, private: Sequence[Path] = ()) -> None:
        self.root = root.resolve()
        folders = (folder.resolve() for folder in private)
        self._private = [folder for folder in folders if not self.root.is_relative_to(folder)]

    def readable(self, name: str) -> Path:
        """Resolve a name to its real path, and refuse it unless the child may read it."""
        try:
            path = (self.root / name).resolve()
        except (OSError, ValueError, RuntimeError):
            raise ToolError(f"{name!r} is not a usable path") from None
        # At a loop of links `resolve` stops following, and may leave a link in its result.
        if not path.is_relative_to(self.root) or any(map(os.path.islink, (path, *path.parents))):
            raise ToolError(f"{name} is outside the project, {self.root}")
        is_private = any(path.is_relative_to(folder) for folder in self._private)
        if is_private or any(map(_holds_secrets, path.relative_to(self.root).parts)):
            raise ToolError(f"{name} may hold credentials, and is not available to this task")
        return path

    def writable(self, name: str) -> Path:
        path = self.readable(name)
        if path not in [self.root / allowed for allowed in WRITABLE]:
            allowed = " and ".join(WRITABLE)
            raise ToolError(f"only {allowed} in {self.root} can be written, and not through a link")
        return path

    def files(self, start: Path) -> list[str]:
        """List the files under `start` that git does not ignore, relative to the root."""
        found = [start] if start.is_file() else self._known_to_git(start) or self._walk(start)
        names = (path.relative_to(self.root).as_posix() for path in islice(found, MAX_FILES))
        return sorted(filter(self._is_readable_file, set(names)))

    def _is_readable_file(self, name: str) -> bool:
        with suppress(ToolError, OSError):
            return self.readable(name).is_file()
        return False

    def _known_to_git(self, folder: Path) -> list[Path]:
        # A repository's own config could name a program as its file monitor.
        git = ["git", "-c", "core.fsmonitor=false", "ls-files", "-zco", "--exclude-standard"]
        with suppress(OSError, subprocess.SubprocessError):
            listing = subprocess.check_output(
                git,
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                timeout=_GIT_SECONDS,
            )
            return [folder / os.fsdecode(name) for name in listing.split(b"\0") if name]
        return []

    def _walk(self, folder: Path) -> Iterator[Path]:
        for parent, folders, names in os.walk(folder):
            folders[:] = [f for f in folders if f not in _NOT_SOURCE and not _holds_secrets(f)]
            yield from (Path(parent, name) for name in names)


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


def write(project: Project, given: Mapping[str, Any]) -> str:
    path = project.writable(_verbatim(given, "path"))
    if not (content := _verbatim(given, "content")).strip():
        raise ToolError("content is empty")
    if path.exists():
        _current_text(path)
    _save(path, content)
    return f"Wrote {path.name}."


def edit(project: Project, given: Mapping[str, Any]) -> str:
    path = project.writable(_verbatim(given, "path"))
    text, old = _current_text(path), _verbatim(given, "oldText")
    if (count := text.count(old) if old else 0) != 1:
        raise ToolError(f"oldText must occur once in {path.name}, and occurs {count} times")
    _save(path, text.replace(old, _verbatim(given, "newText")))
    return f"Edited {path.name}."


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
        _lenient(read),
        "Read a text file in the project: `limit` lines from line `offset`, counted from 1.",
        _takes("path", offset="integer", limit="integer"),
    ),
    "ls": (
        _lenient(ls),
        "List a folder in the project; by default its root.",
        _takes(path="string", limit="integer"),
    ),
    "find": (
        _lenient(find),
        "Find the project's files under `path` by a glob such as `*.py` or `src/**/*.{ts,tsx}`.",
        _takes("pattern", path="string", limit="integer"),
    ),
    "grep": (
        _lenient(grep),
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
    "write": (write, f"Create or replace {_DOCUMENTS}.", _takes("path", "content")),
    "edit": (
        edit,
        f"In {_DOCUMENTS}, replace `oldText`, which must occur exactly once, with `newText`.",
        _takes("path", "oldText", "newText"),
    ),
}


def file_tools(project: Project, names: Collection[str]) -> list[JobTool]:
    """Return those of the named tools that we provide."""
    return [
        JobTool(name, description, parameters, partial(_run, run, project))
        for name, (run, description, parameters) in _TOOLS.items()
        if name in names
    ]


def _run(run: _Run, project: Project, given: Mapping[str, Any]) -> str:
    try:
        return run(project, given)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise ToolError(f"{given.get('path') or '.'}: {reason}") from None


def _holds_secrets(name: str) -> bool:
    name = name.lower()
    is_dotenv = name in (".env", ".envrc") or name.startswith(".env.")
    return name == ".git" or (is_dotenv and not name.endswith(_TEMPLATES))


def _files(project: Project, arguments: Arguments, glob: str) -> list[str]:
    start = project.readable(arguments.text("path"))
    start.stat()  # a misspelt folder is an error, not an empty result
    patterns = _spellings(glob.removeprefix("./"))

    def matches(name: str) -> bool:
        forms = (name, Path(name).name, (project.root / name).relative_to(start).as_posix())
        return any(fnmatchcase(form, pattern) for form in forms for pattern in patterns)

    return list(filter(matches, project.files(start)))


def _spellings(glob: str) -> list[str]:
    """Expand `{a,b}` and an empty `**/` in a glob, since fnmatch knows neither."""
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


def _current_text(path: Path) -> str:
    try:
        return grep_program.text_of(path, errors="strict")
    except UnicodeDecodeError:
        raise ToolError(f"{path.name} is not UTF-8 text, so it is left as it is") from None


def _verbatim(given: Mapping[str, Any], name: str) -> str:
    if not isinstance(value := given.get(name), str):
        raise ToolError(f"{name} must be a string")
    return value.replace("\r\n", "\n")


def _save(path: Path, text: str) -> None:
    """Replace a file atomically, keeping its line ends and byte-order mark."""
    old = path.read_bytes() if path.is_file() else b""
    if marks := {mark: why for mark, why in marks_in(text).items() if mark.encode() not in old}:
        raise ToolError(refusal_of(marks))
    encoding = "utf-8-sig" if old.startswith(codecs.BOM_UTF8) else "utf-8"
    if b"\r\n" in old:
        text = text.replace("\n", "\r\n")
    data = text.encode(encoding)
    path.touch()  # a new document gets a project file's usual mode
    replace_file(path, [data], keep_access=True)
