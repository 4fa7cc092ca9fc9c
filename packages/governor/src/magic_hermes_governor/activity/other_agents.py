"""Other agents' file and shell tools under Hermes' names, so that their sessions replay too."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ..message import Message, ToolCall
from .steps import fields_of

_TOOLS = {"read": "read_file", "edit": "patch", "write": "write_file", "bash": "terminal"}
_ARGUMENTS = {
    **dict.fromkeys(("file_path", "filePath"), "path"),
    **dict.fromkeys(("oldText", "oldString"), "old_string"),
    **dict.fromkeys(("newText", "newString"), "new_string"),
}
_GUTTER = re.compile(r"^ *(\d{1,9})(?:→|\t|\| )", re.MULTILINE)


def respelled(messages: Iterable[Message]) -> Iterator[Message]:
    changed: dict[str, ToolCall] = {}
    for message in messages:
        if message.calls:
            calls = tuple(map(_as_hermes_call, message.calls))
            changed = {call.id: call for call in calls if call not in message.calls}
            yield message._replace(calls=calls, source=None) if changed else message
        elif call := changed.get(message.call_id):
            result = json.dumps(_as_hermes_result(call, message), ensure_ascii=False)
            yield message._replace(text=result, source=None)
        else:
            yield message


def _as_hermes_call(call: ToolCall) -> ToolCall:
    if not (name := _TOOLS.get(call.name.lower())):
        return call
    arguments = {
        _ARGUMENTS.get(key, key): value for key, value in fields_of(call.arguments).items()
    }
    return ToolCall(call.id, name, json.dumps(arguments, ensure_ascii=False))


def _as_hermes_result(call: ToolCall, result: Message) -> dict[str, Any]:
    failed = isinstance(result.source, Mapping) and bool(result.source.get("is_error"))
    if call.name == "terminal":
        return {"output": result.text, "exit_code": int(failed)}
    if failed or call.name != "read_file":
        return {"error" if failed else "output": result.text}
    if _GUTTER.match(result.text):
        return {"content": _GUTTER.sub(r"\1|", result.text)}
    offset = fields_of(call.arguments).get("offset")
    lines = enumerate(result.text.split("\n"), offset if isinstance(offset, int) else 1)
    return {"content": "\n".join(f"{number}|{line}" for number, line in lines)}
