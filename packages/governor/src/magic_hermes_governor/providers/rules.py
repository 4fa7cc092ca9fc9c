"""What particular models demand of a message list, beyond its format."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ..message import Message
from .call_ids import is_mistral, with_native_ids
from .common import Payload

_GO_ON = {"role": "user", "content": "[the conversation continues]"}
_NO_REPLY = {"role": "assistant", "content": "[no reply]"}
_SIGNS_CALLS = re.compile(r"gemini-[3-9]", re.IGNORECASE)
_NOT_GEMINIS = {"google": {"thought_signature": "skip_thought_signature_validator"}}


def merge_users(messages: Sequence[Message]) -> list[Message]:
    """Some providers insist that roles alternate, so a summary joins the user message after it."""
    merged: list[Message] = []
    for message in messages:
        if merged and message.role == merged[-1].role == "user" and not merged[-1].images:
            message = message._replace(text=f"{merged.pop().text}\n\n{message.text}")
        merged.append(message)
    return merged


def for_chat_model(request: Payload, model: str, *, strict_roles: bool) -> Payload:
    """Chat completions reach a model through its own template, which may refuse or mislead."""
    messages = with_native_ids(request["messages"], model)
    if strict_roles or is_mistral(model):
        messages = _alternating(messages)
    if _SIGNS_CALLS.search(model):
        messages = list(map(_with_call_signature, messages))
    return request if messages is request["messages"] else {**request, "messages": messages}


def _with_call_signature(raw: Payload) -> Payload:
    """Gemini refuses a step that it did not sign, such as a fold's, unless it is marked as one."""
    calls = raw.get("tool_calls")
    if not calls or calls[0].get("extra_content") or raw.get("reasoning_details"):
        return raw
    return {**raw, "tool_calls": [{**calls[0], "extra_content": _NOT_GEMINIS}, *calls[1:]]}


def _alternating(messages: list[Payload]) -> list[Payload]:
    """The user speaks, the assistant calls tools if it will, and the assistant answers."""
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
