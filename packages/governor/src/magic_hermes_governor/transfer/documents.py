"""Read a file of JSON or JSON Lines, however it was saved, into its top-level values."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any, BinaryIO, NamedTuple

from .errors import InvalidImport

MAX_FILE_BYTES = 1_000_000_000
MAX_DEPTH = 100
TOO_LARGE = f"it is larger than {MAX_FILE_BYTES // 10**9} GB; split it by conversation"
_TOO_DEEP = f"it is nested more than {MAX_DEPTH} levels deep"
_CHUNK_BYTES = 1 << 20
# Files joined by `cat` bring their byte order marks along, and DOS tools end a file with Ctrl-Z.
_BETWEEN_VALUES = re.compile(r"[\s\ufeff\x1a\x1e]*")


class Document(NamedTuple):
    line: int
    value: Any


def read_text(file: BinaryIO) -> str:
    raw = bytearray()
    while chunk := file.read(_CHUNK_BYTES):
        raw += chunk
        if len(raw) > MAX_FILE_BYTES:
            raise InvalidImport(TOO_LARGE)
    encoding = json.detect_encoding(raw)
    try:
        text = raw.decode(encoding, "surrogatepass")
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        name = encoding.removesuffix("-sig").upper()
        raise InvalidImport(f"line {line}: it is not {name} text; save the file as UTF-8") from None
    return text if "\n" in text else text.replace("\r", "\n")


def documents(text: str) -> Iterator[Document]:
    decoder = json.JSONDecoder(strict=False)  # a tab in a string is no reason to refuse it
    end, start, line = 0, 0, 1
    while (following := _skip_blank(text, end)) < len(text):
        start, line = following, line + text.count("\n", start, following)
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise InvalidImport(_syntax_error(text, start, line, error)) from None
        except RecursionError:
            raise InvalidImport(f"line {line}: {_TOO_DEEP}") from None
        except ValueError:
            raise InvalidImport(f"line {line}: a number has too many digits") from None
        if _is_too_deep(value):
            raise InvalidImport(f"line {line}: {_TOO_DEEP}")
        yield Document(line, value)


def _skip_blank(text: str, at: int) -> int:
    blank = _BETWEEN_VALUES.match(text, at)
    return blank.end() if blank else at


def _syntax_error(text: str, start: int, line: int, error: json.JSONDecodeError) -> str:
    first_line, _, rest = text[start:].partition("\n")
    # A line that was cut short is noticed only on the next one.
    is_json_lines = first_line.startswith('{"') and rest[:1] in ("{", "", "\r", "\n")
    if error.lineno > line and is_json_lines:
        return f"line {line}: not valid JSON (it ends too soon)"
    return f"line {error.lineno}, column {error.colno}: not valid JSON ({_reason(text, error)})"


def _reason(text: str, error: json.JSONDecodeError) -> str:
    if text.startswith(("//", "/*", "#"), error.pos):
        return "it allows no comments"
    if text.startswith("```", error.pos):
        return "remove the Markdown fence"
    if text.startswith(("]", "}"), error.pos) and text[: error.pos].rstrip().endswith(","):
        return "remove the trailing comma"
    return error.msg.removesuffix(" at").removesuffix(" starting").lower()


def _is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH):
        groups = (v.values() if isinstance(v, dict) else v for v in level if _is_nested(v))
        if not (level := [inner for group in groups for inner in group if _is_nested(inner)]):
            return False
    return True


def _is_nested(value: Any) -> bool:
    return isinstance(value, (dict, list))
