"""What tool calls came to: the files changed, how each command last ended, the todo lists."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import NamedTuple

from ..activity.guidance import open_todos
from ..activity.steps import Step, is_work
from ..journal.messages import Messages, StoredMessage
from ..journal.records import result_fingerprint
from ..message import Item
from ..viewer import ScopeKey
from .lines import Line
from .quoting import Quoter

_COMMAND_CHARS = 100
_ENDS_IN_A_TEST = re.compile(
    r"(?:^|[|;&] )(?:git )?(?:[ep]?grep|rg|diff|which|test) (?!.* (?:&&|\|) ).*$"
)


class Run(NamedTuple):
    row: StoredMessage
    failure: str
    """Empty if it passed."""


class Work:
    """Everything is newest first. A command's output is never quoted: it may be anybody's."""

    def __init__(self, messages: Messages, calling: Sequence[StoredMessage]) -> None:
        self.changes: dict[str, list[StoredMessage]] = {}
        self.runs: dict[str, list[Run]] = {}
        self.todos: dict[str, tuple[StoredMessage, list[str]]] = {}
        """By conversation, from other agents' calls."""
        for row, results in messages.with_results(calling):
            for call in reversed(row.unmasked.calls):
                if is_work(call) and (result := results.get(result_fingerprint(call.id))):
                    self._add(
                        Step.of(call, Item(result.unmasked, result.ordinal, result.ref)),
                        row,
                        result,
                    )

    @property
    def failures(self) -> dict[str, list[Run]]:
        return {name: runs for name, runs in self.runs.items() if any(r.failure for r in runs)}

    def changed(self, quoter: Quoter) -> Iterator[Line]:
        for path, rows in self.changes.items():
            if line := quoter.line("changed", path, replace(rows[0], role="tool")):
                yield replace(line, text=f"{line.text} ({len(rows)} times)") if rows[1:] else line

    def failed(self, quoter: Quoter) -> Iterator[Line]:
        for command, runs in self.failures.items():
            if line := failure_line(quoter, "failed", command, runs):
                yield line

    def _add(self, step: Step, call: StoredMessage, result: StoredMessage) -> None:
        for path in step.changed:
            self.changes.setdefault(_shortened(path, call.scope), []).append(call)
        if command := step.command:
            failure = step.outcome if _has_failed(step) else ""
            self.runs.setdefault(command, []).append(Run(result, failure))
        if step.call.name == "todo" and "todos" in step.fields:
            self.todos.setdefault(call.conversation, (call, open_todos(step.fields.get("todos"))))


def failure_line(quoter: Quoter, kind: str, command: str, runs: list[Run]) -> Line | None:
    failed = [run for run in runs if run.failure]
    if not (line := quoter.line(kind, command, failed[0].row, _COMMAND_CHARS)):
        return None
    notes = [failed[0].failure]
    if failed[1:]:
        notes.append(f"{len(failed)} times")
    if not runs[0].failure:
        notes.append("passed later")
    return replace(line, text=f"{line.text} ({', '.join(notes)})")


def _has_failed(step: Step) -> bool:
    """Some exit codes are an answer, such as that of grep without a match."""
    is_answer = step.fields.get("exit_code") == 1 and _ENDS_IN_A_TEST.search(step.command[-500:])
    return step.failed and not (is_answer or step.fields.get("exit_code_meaning"))


def _shortened(path: str, scope: str) -> str:
    """A model names one file now by its whole path and now by a relative one."""
    file, folder = PurePath(path), ScopeKey(scope).name
    return file.relative_to(folder).as_posix() if file.is_relative_to(folder) else path
