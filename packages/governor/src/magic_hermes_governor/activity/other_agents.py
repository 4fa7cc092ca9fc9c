"""Translate other agents' file, shell and todo tools into Hermes' names and shapes."""

from __future__ import annotations

import json
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ..message import Message, ToolCall, fields_of

_TOOLS = {
    "read": "read_file",
    "write": "write_file",
    **dict.fromkeys(("edit", "multiedit", "notebookedit", "apply_patch"), "patch"),
    **dict.fromkeys(("bash", "shell", "shell_command", "local_shell", "exec_command"), "terminal"),
    **dict.fromkeys(("todowrite", "update_plan"), "todo"),
}
_ARGUMENTS = {
    **dict.fromkeys(("file_path", "filePath", "notebook_path"), "path"),
    **dict.fromkeys(("oldText", "oldString"), "old_string"),
    **dict.fromkeys(("newText", "newString"), "new_string"),
    **dict.fromkeys(("patchText", "input"), "patch"),
    "cmd": "command",
    "plan": "todos",
}
_GUTTER = re.compile(r"^ *(\d{1,9})(?:→|\t|\| )", re.MULTILINE)
_EXIT_CODE = re.compile(r'(?:exit code:?|exited with code|"exit_code":) ?(-?\d{1,3})\b', re.I)
_RUNNING = re.compile(
    r"^(?:Command|Process) running (?:in background with ID:|with session ID) (\w+)", re.M
)
_REFUSED = "The user doesn't want to"


def hermes_name(tool: str) -> str:
    """Return Hermes' name for a tool, or the tool's own if Hermes has none."""
    return _TOOLS.get(tool.lower(), tool)


def as_hermes_call(call: ToolCall) -> ToolCall:
    """Return the call as Hermes would make it. One that the table lacks is returned itself."""
    if not (name := _TOOLS.get(call.name.lower())):
        return call
    given = {_ARGUMENTS.get(key, key): value for key, value in fields_of(call.arguments).items()}
    if name == "terminal":
        given["command"] = _command_line(given.get("command"))
        if given["command"].startswith("apply_patch"):
            name, given = "patch", {"patch": given["command"]}
    return ToolCall(call.id, name, json.dumps(given, ensure_ascii=False))


def as_hermes_result(call: ToolCall, result: Message) -> dict[str, Any]:
    """Return the fields that Hermes' tool would have given for a translated call."""
    text = result.text
    if isinstance(result.source, Mapping) and result.source.get("is_error"):
        if text.startswith(_REFUSED):
            return {"error": text, "exit_code_meaning": "it was never run"}
        code = call.name == "terminal" and _EXIT_CODE.search(f"{text[:300]}\n{text[-300:]}")
        return {"output": text, "exit_code": int(code[1])} if code else {"error": text or "failed"}
    given = fields_of(call.arguments)
    if call.name == "terminal":
        running = _RUNNING.search(text[:300])
        return {"output": text} | ({"session_id": running[1]} if running else {"exit_code": 0})
    if call.name == "todo":
        return {"todos": given.get("todos")}
    if call.name != "read_file":
        return {"output": text}
    if _GUTTER.match(text):
        return {"content": _GUTTER.sub(r"\1|", text)}
    first = given["offset"] if isinstance(given.get("offset"), int) else 1
    return {"content": "\n".join(f"{n}|{line}" for n, line in enumerate(text.split("\n"), first))}


def respelled(messages: Iterable[Message]) -> Iterator[Message]:
    """Translate every call and result of a recorded session."""
    changed: dict[str, ToolCall] = {}
    for message in messages:
        if message.calls:
            calls = tuple(map(as_hermes_call, message.calls))
            changed = {call.id: call for call in calls if call not in message.calls}
            yield message._replace(calls=calls, source=None) if changed else message
        elif call := changed.get(message.call_id):
            result = json.dumps(as_hermes_result(call, message), ensure_ascii=False)
            yield message._replace(text=result, source=None)
        else:
            yield message


def _command_line(given: object) -> str:
    if not isinstance(given, list):
        return str(given or "")
    words = [str(word) for word in given]
    if words[:1] == ["apply_patch"]:
        return "\n".join(words)
    return words[2] if len(words) == 3 and words[1] in ("-c", "-lc") else shlex.join(words)
