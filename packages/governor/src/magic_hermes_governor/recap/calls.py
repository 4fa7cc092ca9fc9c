"""Edits, commands and todo lists, under the names of Hermes' tools or of another agent's."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from ..activity.steps import Step, fields_of
from ..journal.records import result_fingerprint
from ..journal.rows import Results, Row
from ..message import Item, Message, ToolCall

_NAMES = {
    "patch": "patch write_file edit multiedit write notebookedit apply_patch",
    "terminal": "terminal bash shell shell_command local_shell exec_command",
    "todo": "todowrite update_plan",  # Hermes' own list is in its result, which has a span
}
_HERMES_NAME = {name: ours for ours, names in _NAMES.items() for name in names.split()}
_EXIT_CODE = re.compile(r'(?:exit code:?|exited with code|"exit_code":) ?(-?\d{1,3})\b', re.I)
_ENDS_IN_A_TEST = re.compile(
    r"(?:^|[|;&] )(?:git )?(?:[ep]?grep|rg|diff|which|test) (?!.* (?:&&|\|) ).*$"
)
_REFUSED = "The user doesn't want to"
_OPEN = ("pending", "in_progress")


def steps_in(message: Message, results: Results) -> Iterator[tuple[Step, Row]]:
    """Its edits, commands and todo lists as Hermes would have them, each with its result's row."""
    for call in message.calls:
        if call.name.lower() in _HERMES_NAME and (
            found := results.get(result_fingerprint(call.id))
        ):
            row, read = found
            yield _as_hermes(call, Item(read(), row.ordinal, row.ref)), row


def command_of(step: Step) -> str:
    return str(step.arguments["command"]) if step.call.name == "terminal" else ""


def has_failed(step: Step) -> bool:
    """Some exit codes are an answer, such as that of grep without a match."""
    is_answer = step.fields.get("exit_code") == 1 and _ENDS_IN_A_TEST.search(
        command_of(step)[-500:]
    )
    return step.failed and not (is_answer or step.fields.get("exit_code_meaning"))


def open_todos(todos: object) -> list[str]:
    items = [each for each in todos if isinstance(each, dict)] if isinstance(todos, list) else []
    return [_text(each, "content", "step") for each in items if each.get("status") in _OPEN]


def _as_hermes(call: ToolCall, result: Item) -> Step:
    name, given = _HERMES_NAME[call.name.lower()], fields_of(call.arguments)
    command = _command(given.get("command") or given.get("cmd"))
    patch = _text(given, "patch", "patchText", "input")
    if name == "terminal" and command.startswith("apply_patch"):
        name, patch = "patch", command
    arguments = {
        "command": command,
        "path": _text(given, "path", "file_path", "filePath", "notebook_path"),
        "patch": patch,
        "todos": given.get("todos") or given.get("plan"),
    }
    is_ours = call.name in ("terminal", "patch", "write_file")
    fields = (fields_of(result.message.text) if is_ours else {}) or _ending(result.message)
    return Step(call._replace(name=name), arguments, result, fields)


def _ending(result: Message) -> dict[str, Any]:
    if not (isinstance(result.source, Mapping) and result.source.get("is_error")):
        return {}
    if result.text.startswith(_REFUSED):
        return {"success": False, "exit_code_meaning": "it was never run"}
    code = _EXIT_CODE.search(f"{result.text[:300]}\n{result.text[-300:]}")
    return {"success": False} | ({"exit_code": int(code[1])} if code else {})


def _command(given: object) -> str:
    if not isinstance(given, list):
        return str(given or "")
    words = [str(word) for word in given]
    if words[:1] == ["apply_patch"]:
        return "\n".join(words)
    return words[2] if len(words) == 3 and words[1] in ("-c", "-lc") else shlex.join(words)


def _text(given: Mapping[str, Any], *names: str) -> str:
    return next((given[name] for name in names if isinstance(given.get(name), str)), "")
