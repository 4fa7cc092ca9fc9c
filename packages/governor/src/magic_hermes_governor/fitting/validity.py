"""Make a message list one that every provider accepts."""

from __future__ import annotations

import json
from collections.abc import Sequence

from ..message import Item, Message, ToolCall

_NO_RESULT = "[no result: the call was interrupted, or its result was dropped]"
_NO_OPENING = "[the conversation continues]"


def repaired(items: Sequence[Item]) -> list[Item]:
    """Follow each call with exactly one result, and have a user speak first."""
    valid: list[Item] = []
    unanswered: list[str] = []

    def answer_the_rest() -> None:
        for call_id in unanswered:
            valid.append(Item(Message("tool", _NO_RESULT, call_id=call_id), valid[-1].position))
        unanswered.clear()

    for item in items:
        message = item.message
        if message.role == "tool":
            if message.call_id in unanswered:
                unanswered.remove(message.call_id)
                valid.append(item)
        elif message.text or message.calls or message.images or message.source is not None:
            answer_the_rest()
            valid.append(item if message.source is not None else _with_json_arguments(item))
            unanswered.extend(call.id for call in message.calls)
    answer_the_rest()
    if valid and valid[0].message.role == "assistant" and valid[0].position > 1:
        valid.insert(0, Item(Message("user", _NO_OPENING)))
    return valid


def _with_json_arguments(item: Item) -> Item:
    """Mend the arguments of calls from the journal. The host mends only those that it sends."""
    calls = tuple(map(_as_json_object, item.message.calls))
    return item._replace(message=item.message._replace(calls=calls))


def _as_json_object(call: ToolCall) -> ToolCall:
    try:
        if isinstance(json.loads(call.arguments), dict):
            return call
    except (ValueError, RecursionError):
        pass
    return call._replace(arguments=json.dumps({"_malformed": call.arguments}))
