"""What particular models demand of messages, call ids and tool schemas, beyond the format."""

from __future__ import annotations

import hashlib
import re
import secrets
from collections.abc import Callable, Sequence
from itertools import count
from typing import Any

from ..message import Message
from .common import Payload

_GO_ON = {"role": "user", "content": "[the conversation continues]"}
_NO_REPLY = {"role": "assistant", "content": "[no reply]"}
_SIGNS_CALLS = re.compile(r"gemini-[3-9]", re.IGNORECASE)
_NOT_GEMINIS = {"google": {"thought_signature": "skip_thought_signature_validator"}}


def merge_users(messages: Sequence[Message]) -> list[Message]:
    """Join user messages that follow each other, since some providers insist on alternation."""
    merged: list[Message] = []
    for message in messages:
        if merged and message.role == merged[-1].role == "user" and not merged[-1].images:
            message = message._replace(text=f"{merged.pop().text}\n\n{message.text}")
        merged.append(message)
    return merged


def for_chat_model(request: Payload, model: str, *, strict_roles: bool) -> Payload:
    """Adapt a chat request to the model's own template, which may refuse or misread it."""
    messages = with_native_ids(request["messages"], model)
    if strict_roles or is_mistral(model):
        messages = _alternating(messages)
    if _SIGNS_CALLS.search(model):
        messages = list(map(_with_call_signature, messages))
    return request if messages is request["messages"] else {**request, "messages": messages}


def _with_call_signature(raw: Payload) -> Payload:
    """Mark a step that Gemini did not sign, which it would otherwise refuse."""
    calls = raw.get("tool_calls")
    if not calls or calls[0].get("extra_content") or raw.get("reasoning_details"):
        return raw
    return {**raw, "tool_calls": [{**calls[0], "extra_content": _NOT_GEMINIS}, *calls[1:]]}


def _alternating(messages: list[Payload]) -> list[Payload]:
    """Insert fillers so that the user and the assistant take turns."""
    ordered: list[Payload] = []
    is_users_turn = True
    for raw in messages:
        if raw["role"] in ("system", "developer") and ordered:
            raw = {**raw, "role": "user"}
        if raw["role"] == "user":
            if not is_users_turn:
                ordered.append(dict(_NO_REPLY))
            is_users_turn = False
        elif raw["role"] == "assistant":
            if is_users_turn:
                ordered.append(dict(_GO_ON))
            is_users_turn = not raw.get("tool_calls")
        ordered.append(raw)
    return ordered


_KIMI_ID = re.compile(r"(functions\.[^:]+:)(\d{1,9})")
_KIMI_MODEL = re.compile(r"kimi|moonshot", re.IGNORECASE)
_MISTRAL_ID = re.compile(r"[A-Za-z0-9]{9}")
_MISTRAL_MODEL = re.compile(r"(mi[sx]|codes|devs|magis|minis|pix)tral", re.IGNORECASE)


def unused_id(call_id: str, is_taken: Callable[[str], bool]) -> str:
    """Return the id, or a free one of its form. Some servers number calls by what they see."""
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
    """Give calls the ids that the model expects. Each depends only on what precedes it."""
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


_TYPES = {str: "string", bool: "boolean", int: "integer", float: "number"}


def portable_schema(schema: dict[str, Any]) -> dict[str, Any]:
    """Write `enum` for `const` and `anyOf` for `oneOf`, since Gemini knows neither."""
    portable = dict(schema)
    if "properties" in schema:
        fields = schema["properties"]
        portable["properties"] = {name: _inner(fields[name]) for name in fields}
    if "items" in schema:
        portable["items"] = _inner(schema["items"])
    if "const" in portable:
        value = portable.pop("const")
        portable["enum"] = [value]
        portable.setdefault("type", _TYPES.get(type(value), "null"))
    if choices := portable.pop("anyOf", None) or portable.pop("oneOf", None):
        portable = _either([_inner(choice) for choice in choices]) | portable
    return portable


def _inner(schema: Any) -> Any:
    return portable_schema(schema) if isinstance(schema, dict) else schema


def _either(choices: list[Any]) -> dict[str, Any]:
    are_values = all(isinstance(c, dict) and c.keys() == {"type", "enum"} for c in choices)
    if not are_values or any(choice["type"] != choices[0]["type"] for choice in choices):
        return {"anyOf": choices}
    return {"type": choices[0]["type"], "enum": [value for c in choices for value in c["enum"]]}
