"""The work in a conversation: each call with its result, the files changed, how commands ended."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from ..attribution.hermes import called_tool
from ..journal.messages import Messages, StoredMessage
from ..journal.records import result_fingerprint
from ..message import Item, ToolCall, fields_of, strings_in
from ..text import one_line
from ..transcript.transcript import Transcript
from .other_agents import as_hermes_call, as_hermes_result, hermes_name

_SUBJECTS = ("command", "pattern", "query", "url", "path", "name", "question", "goal", "code")
_WORK = ("patch", "write_file", "terminal", "todo", "process", "delegate_task", "cronjob")
_RECENT_MESSAGES, _RECENT_CHARS, _LEAST_RECENT = 1_000, 3_000_000, 20
_SUBJECT_CHARS = 120
_OUTCOME_CHARS = 100
_PATCHED_FILE = re.compile(r"^\*\*\* (?:Update|Add|Delete) File: *(.+)", re.MULTILINE)


class Step(NamedTuple):
    """A tool call with its result."""

    call: ToolCall
    arguments: dict[str, Any]
    result: Item
    fields: dict[str, Any]
    """The result's fields, if it is a JSON object, as Hermes' tools return."""

    @classmethod
    def of(cls, call: ToolCall, result: Item) -> Step:
        """Pair a call with its result. Another agent's tool gets Hermes' name and fields."""
        if (ours := as_hermes_call(call)) is call:
            call = ToolCall(call.id, *called_tool(call.name, call.arguments))
            return cls(call, fields_of(call.arguments), result, fields_of(result.message.text))
        return cls(ours, fields_of(ours.arguments), result, as_hermes_result(ours, result.message))

    @property
    def command(self) -> str:
        return str(self.arguments.get("command") or "") if self.call.name == "terminal" else ""

    @property
    def path(self) -> str:
        path = self.arguments.get("path")
        return posixpath.normpath(path) if path and isinstance(path, str) else ""

    @property
    def failed(self) -> bool:
        fields = self.fields
        return bool(
            fields.get("error") or fields.get("exit_code") or fields.get("success") is False
        )

    @property
    def output(self) -> str:
        texts = (self.fields.get(name) for name in ("output", "content"))
        found = next((text for text in texts if isinstance(text, str)), None)
        return found or "\n".join(strings_in(self.fields or self.result.message.text))

    @property
    def given(self) -> str:
        """The text of the call's arguments."""
        return "\n".join(strings_in(self.arguments))

    @property
    def changed(self) -> list[str]:
        """The files that the step wrote or edited."""
        if self.call.name not in ("write_file", "patch") or self.failed:
            return []
        return paths_in(self.arguments)

    @property
    def subject(self) -> str:
        """What was run or read."""
        named = (self.arguments.get(name) for name in _SUBJECTS)
        about = next((value for value in named if value and isinstance(value, str)), "")
        about = about or ", ".join(self.changed) or short_arguments(self.call)
        return f"{self.call.name} {one_line(about, _SUBJECT_CHARS)}".strip()

    @property
    def handle(self) -> str:
        """The id of the process, delegation or job that goes on after this call, if any does."""
        fields = self.fields
        process = self.call.name == "terminal" and fields.get("session_id")
        delegation = fields.get("status") == "dispatched" and fields.get("delegation_id")
        job = self.arguments.get("action") == "create" and fields.get("job_id")
        return one_line(str(process or delegation or job or ""), _OUTCOME_CHARS)

    @property
    def outcome(self) -> str:
        """How it ended, in words of ours."""
        if self.handle:
            return f"started in the background as {self.handle}"
        if (code := self.fields.get("exit_code")) is not None and isinstance(code, int):
            return f"exit {code}"
        if self.failed:
            return "failed"
        if isinstance(count := self.fields.get("total_count"), int):
            return f"{count:,} found"
        if lines := re.match(r" *(\d{1,9})\|", self.output):
            return f"lines {lines[1]}-{int(lines[1]) + self.output.count(chr(10))}"
        return "done" if self.changed else ""

    @property
    def last_words(self) -> str:
        """Its error, or the last line that a command printed. This is the tool's text."""
        text = str(self.fields.get("error") or self.fields.get("output") or "")
        return one_line(text.strip().rpartition("\n")[2], _OUTCOME_CHARS)


def paths_in(arguments: Mapping[str, Any]) -> list[str]:
    """List the files that a call's arguments name: those in a patch, or else its path."""
    patched = _PATCHED_FILE.findall(str(arguments.get("patch") or ""))
    paths = patched or [arguments.get("path")]
    return [posixpath.normpath(path.strip()) for path in paths if path and isinstance(path, str)]


class StoredStep(NamedTuple):
    step: Step
    call: StoredMessage
    result: StoredMessage


def stored_steps(messages: Messages, calling: Sequence[StoredMessage]) -> Iterator[StoredStep]:
    """Yield the steps that edit a file, run or watch something, or set the todos, newest first."""
    for row, results in messages.with_results(calling):
        for call in reversed(row.unmasked.calls):
            is_work = hermes_name(called_tool(call.name, call.arguments)[0]) in _WORK
            if is_work and (result := results.get(result_fingerprint(call.id))):
                item = Item(result.unmasked, result.ordinal, result.ref)
                yield StoredStep(Step.of(call, item), row, result)


def item_at(transcript: Transcript, ordinal: int) -> Item:
    """Read a message as it was said, not as a backend or a plugin showed it."""
    entry = transcript.entries[ordinal - 1]
    return Item(transcript.read(entry), ordinal, entry.ref, entry.spans)


def steps_of(transcript: Transcript, after: int, through: int) -> list[Step]:
    """Read the steps whose results lie between these ordinals, oldest first."""
    first = after + 1
    while 1 < first <= through and transcript.entries[first - 1].role == "tool":
        first -= 1
    steps: list[Step] = []
    calls: dict[str, ToolCall] = {}
    for ordinal in range(first, through + 1):
        item = item_at(transcript, ordinal)
        if item.message.calls:
            calls = {call.id: call for call in item.message.calls}
        elif item.message.role == "tool" and ordinal > after:
            call = calls.get(item.message.call_id) or ToolCall("", "a tool", "{}")
            steps.append(Step.of(call, item))
    return steps


def recent_steps(transcript: Transcript, through: int) -> list[Step]:
    """Read the latest steps, as far back as they are likely to bear on the next one."""
    entries = reversed(transcript.entries[max(through - _RECENT_MESSAGES, 0) : through])
    sizes = accumulate(entry.spans[-1].stop if entry.spans else 0 for entry in entries)
    count = max(sum(size <= _RECENT_CHARS for size in sizes), min(through, _LEAST_RECENT))
    return steps_of(transcript, through - count, through)


def files_changed(steps: Iterable[Step]) -> dict[str, list[Step]]:
    """Map each file to the steps that changed it. The file changed last comes last."""
    changed: dict[str, list[Step]] = {}
    for step in steps:
        for path in step.changed:
            changed[path] = [*changed.pop(path, []), step]
    return changed


def commands_run(steps: Sequence[Step]) -> list[Step]:
    """Return the latest run of each command that was waited for, oldest first."""
    latest = {step.subject: step for step in steps if step.command and not step.handle}
    return sorted(latest.values(), key=lambda step: step.result.position)


def short_arguments(call: ToolCall) -> str:
    """Return the arguments that are short enough to say what a call was about, such as a path."""
    arguments = fields_of(call.arguments)
    values = [arguments[name] for name in sorted(arguments, key=lambda n: (n not in _SUBJECTS, n))]
    short = [v for v in values if isinstance(v, str) and 0 < len(v) <= 120 and v.isprintable()]
    return ", ".join(short[:2])
