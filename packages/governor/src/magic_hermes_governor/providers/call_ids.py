"""Call ids in the form that the model expects, since it reads them as part of its prompt."""

from __future__ import annotations

import hashlib
import re
import secrets
from collections.abc import Callable
from itertools import count

from .common import Payload

_KIMI_ID = re.compile(r"(functions\.[^:]+:)(\d{1,9})")
_KIMI_MODEL = re.compile(r"kimi|moonshot", re.IGNORECASE)
_MISTRAL_ID = re.compile(r"[A-Za-z0-9]{9}")
_MISTRAL_MODEL = re.compile(r"(mi[sx]|codes|devs|magis|minis|pix)tral", re.IGNORECASE)


def unused_id(call_id: str, is_taken: Callable[[str], bool]) -> str:
    """The id, or another of its form. Some servers number calls from the history that they see."""
    if not is_taken(call_id):
        return call_id
    if numbered := _KIMI_ID.fullmatch(call_id):
        ids = (f"{numbered[1]}{number}" for number in count(int(numbered[2])))
        return next(each for each in ids if not is_taken(each))
    fresh = secrets.token_hex(6)
    return fresh[:9] if _MISTRAL_ID.fullmatch(call_id) else f"call_{fresh}"


def is_mistral(model: str) -> bool:
    return bool(_MISTRAL_MODEL.search(model))


def with_native_ids(messages: list[Payload], model: str) -> list[Payload]:
    """Chat messages whose ids depend only on what precedes them, so the prefix holds."""
    ids = (call.get("id") or "" for raw in messages for call in raw.get("tool_calls") or ())
    if is_mistral(model):
        return _renamed(messages, _mistral_id)
    if _KIMI_MODEL.search(model) or any(map(_KIMI_ID.fullmatch, ids)):
        return _renamed(messages, _kimi_id)
    return messages


def _kimi_id(call: Payload, number: int) -> str:
    return f"functions.{call['function']['name']}:{number}"


def _mistral_id(call: Payload, number: int) -> str:
    own: str = call["id"]
    return (
        own if _MISTRAL_ID.fullmatch(own) else hashlib.sha256(ascii(own).encode()).hexdigest()[:9]
    )


def _renamed(messages: list[Payload], name: Callable[[Payload, int], str]) -> list[Payload]:
    numbers, renamed = count(), []
    waiting: dict[str, list[str]] = {}
    for raw in messages:
        changes: Payload = {}
        if calls := raw.get("tool_calls"):
            waiting = {}
            changes["tool_calls"] = [{**call, "id": name(call, next(numbers))} for call in calls]
            for old, new in zip(calls, changes["tool_calls"], strict=True):
                waiting.setdefault(old["id"], []).append(new["id"])
        elif answered := waiting.get(raw.get("tool_call_id", "")):
            changes["tool_call_id"] = answered.pop(0)
        renamed.append(raw | changes if changes else raw)
    return renamed
