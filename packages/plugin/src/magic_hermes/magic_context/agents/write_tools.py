"""write and edit, for the two documents that `maintain-docs` keeps."""

from __future__ import annotations

import codecs
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from magic_hermes_governor.errors import ToolError
from magic_hermes_governor.files import replace_file

from . import grep
from .project_files import Project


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


def _current_text(path: Path) -> str:
    try:
        return grep.text_of(path, errors="strict")
    except UnicodeDecodeError:
        raise ToolError(f"{path.name} is not UTF-8 text, so it is left as it is") from None


def _verbatim(given: Mapping[str, Any], name: str) -> str:
    if not isinstance(value := given.get(name), str):
        raise ToolError(f"{name} must be a string")
    return value.replace("\r\n", "\n")


def _save(path: Path, text: str) -> None:
    """Whole or not at all, and saved the way it was. A hard link's other name is left alone."""
    old = path.read_bytes() if path.is_file() else b""
    encoding = "utf-8-sig" if old.startswith(codecs.BOM_UTF8) else "utf-8"
    if b"\r\n" in old:
        text = text.replace("\n", "\r\n")
    data = text.encode(encoding)
    path.touch()  # a new document gets a project file's usual mode
    replace_file(path, [data], keep_access=True)
