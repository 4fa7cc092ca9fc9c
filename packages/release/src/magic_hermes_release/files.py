"""Edit checked-in files without disturbing how they were saved, and undo the edits."""

import codecs
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .errors import ReleaseError


def read_text(path: Path) -> str:
    """Return the text with LF line ends and no byte-order mark."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise ReleaseError(f"{path} is not UTF-8; save it as UTF-8") from None
    except OSError as error:
        raise ReleaseError(f"cannot read {path}: {error.strerror}") from None


def rewrite(path: Path, text: str) -> None:
    """Replace a file's text, keeping its line ends and byte-order mark."""
    if text == read_text(path):
        return
    old = path.read_bytes()
    encoding = "utf-8-sig" if old.startswith(codecs.BOM_UTF8) else "utf-8"
    path.write_text(text, encoding=encoding, newline="\r\n" if b"\r\n" in old else "\n")


def parse_object(text: str, where: object) -> dict[str, Any]:
    try:
        value = json.loads(text)
    except json.JSONDecodeError as error:
        raise ReleaseError(f"{where} is not valid JSON: {error}") from None
    if not isinstance(value, dict):
        raise ReleaseError(f"{where} must hold a JSON object")
    return value


def read_object(path: Path) -> dict[str, Any]:
    return parse_object(read_text(path), path)


def replace_member(path: Path, key: str, value: object) -> None:
    """Set the one JSON member named `key`, at any depth, and leave the other bytes alone."""
    text = read_text(path)
    members = list(re.finditer(rf"{re.escape(json.dumps(key))}\s*:\s*", text))
    if len(members) != 1:
        raise ReleaseError(f'{path} must name "{key}" once, not {len(members)} times')
    start = members[0].end()
    old, end = json.JSONDecoder().raw_decode(text, start)
    if old != value:
        rewrite(path, text[:start] + json.dumps(value) + text[end:])


@contextmanager
def restored_on_failure(paths: Iterable[Path]) -> Iterator[None]:
    """Put the files back, or take new ones away, if the block fails or is interrupted."""
    before = {path: _content(path) for path in paths}
    try:
        yield
    except BaseException:
        for path, content in before.items():
            if content is None:
                path.unlink(missing_ok=True)
            elif content != _content(path):
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
        raise


def _content(path: Path) -> bytes | None:
    return path.read_bytes() if path.exists() else None
