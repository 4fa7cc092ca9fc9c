"""Check one message of a file, and read when it was written."""

from __future__ import annotations

import re
from datetime import datetime
from typing import Any

from ..errors import InvalidImport
from ..message import Message, from_chat

MAX_MESSAGE_CHARS = 50_000_000
_YEAR_3000 = 32_503_680_000
_ROLES = ("user", "assistant", "tool", "system", "developer")
_OTHER_NAMES = {"human": "user", "ai": "assistant", "model": "assistant", "function": "tool"}
_CONTENT_KEYS = ("content", "tool_calls", "function_call", "refusal")
_TIME_KEYS = ("timestamp", "created_at", "created", "create_time", "time", "date")
_FRACTION = re.compile(r"(?<=:\d\d)[.,](\d+)")


def read_message(raw: Any) -> Message:
    if not isinstance(raw, dict):
        raise InvalidImport("a message must be a JSON object")
    if not isinstance(raw.get("role"), str):
        raise InvalidImport('a message needs a "role"')
    role = raw["role"].strip().lower()
    role = _OTHER_NAMES.get(role, role)
    if role not in _ROLES:
        raise InvalidImport(f"the role {role[:30]!a} is none of {', '.join(_ROLES)}")
    if not any(key in raw for key in _CONTENT_KEYS):
        raise InvalidImport('a message needs "content" or "tool_calls"')
    if not isinstance(raw.get("tool_calls") or [], list):
        raise InvalidImport('"tool_calls" must be a list')
    try:
        message = from_chat(raw | {"role": role})
    except TypeError:
        raise InvalidImport('a part of "content" has a "type" that is not text') from None
    if len(message.text) + sum(len(call.arguments) for call in message.calls) > MAX_MESSAGE_CHARS:
        raise InvalidImport(f"a message may have up to {MAX_MESSAGE_CHARS:,} characters")
    return message


def written_at(raw: dict[str, Any]) -> float | None:
    return next(filter(None, (read_time(raw.get(key)) for key in _TIME_KEYS)), None)


def read_time(value: object) -> float | None:
    """Read a time in seconds or milliseconds since 1970, or in ISO 8601 (local without a zone)."""
    try:
        if isinstance(value, str) and not value.replace(".", "", 1).isdecimal():
            # Python 3.10 takes neither "Z" nor fractions of any length.
            text = _FRACTION.sub(lambda match: f".{match[1][:6]:0<6}", value.strip())
            value = datetime.fromisoformat(text.replace("Z", "+00:00")).timestamp()
        seconds = float(value) if isinstance(value, (str, int, float)) else 0.0
    except (ValueError, OverflowError, OSError):
        return None
    seconds = seconds / 1000 if seconds > _YEAR_3000 else seconds
    return seconds if 1 < seconds < _YEAR_3000 else None
