"""Small JSON files: read however they were saved, written privately and atomically."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any

Json = dict[str, Any]


def read_object(path: Path) -> Json:
    """Read a JSON object in any Unicode encoding, or raise OSError or ValueError."""
    value = json.loads(path.read_bytes())
    if not isinstance(value, dict):
        raise ValueError("it is not a JSON object")
    return value


def read_cache(path: Path) -> Json:
    """Read a file that can be made again. A missing or damaged one reads as empty."""
    try:
        return read_object(path)
    except (OSError, ValueError):
        return {}


def make_private_directory(path: Path) -> Path:
    if not path.is_dir():
        make_private_directory(path.parent)
        path.mkdir(mode=0o700, exist_ok=True)
    return path


def write_object(path: Path, value: Json) -> None:
    draft = make_private_directory(path.parent) / f".{path.name}.{os.urandom(6).hex()}"
    try:
        draft.touch(mode=0o600)
        draft.write_text(json.dumps(value, indent=2) + "\n", encoding="utf-8")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
