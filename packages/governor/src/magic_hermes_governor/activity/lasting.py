"""The commits that a conversation made, and the work that it started in the background."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from ..attribution.spans import Kind
from ..journal.records import names_a_call
from ..text import one_line
from ..transcript.transcript import Transcript
from .steps import Step, item_at, steps_of

_MESSAGES_READ = 10_000
_LINE_CHARS = 120
_MOST_STATUSES = 4
_ENDED = ("exited", "already_exited", "killed", "not_found")
_STATUS = re.compile(r"\b[Ss]tatus(?:: |=|>)\w+")
_LASTING = re.compile(r"commit|revert|cherry-pick|background|process|delegate|cronjob", re.I)
_MAKES_A_COMMIT = re.compile(r"\bgit\b[^|;&\n]{0,200} (?:commit|revert|cherry-pick)\b")
_GITS_SUMMARY = re.compile(r"^\[[^\]\n]{1,200} ([0-9a-f]{7,40})\] (.+)", re.MULTILINE)
_MESSAGE_OPTION = re.compile(
    r"""(?: -[a-z]*m|--message)[ =]?(["'])(?:\$\(cat <<.*\n)?\s*((?:(?!\1).)+)"""
)


class Background(NamedTuple):
    """Work that went on after the call that started it."""

    step: Step
    outcome: str = ""
    """The latest word on it from the host, or nothing if there has been none."""
    ordinal: int = 0
    """The message that gave that word."""
    has_ended: bool = False


def commits_of(step: Step, shown: Callable[[str], str] = str) -> list[str]:
    """Quote the id and subject of each commit that a step made, as git printed them.

    Where git printed none, the subject comes from the command, if that succeeded. `shown`
    masks a line before it is shortened.
    """
    if not (command := _MAKES_A_COMMIT.search(step.command)):
        return []
    printed = [f"{id_} {subject}" for id_, subject in _GITS_SUMMARY.findall(step.output)]
    if not (printed or step.failed or step.handle):
        given = _MESSAGE_OPTION.search(step.command, command.start())
        printed = [f"asked for: {given[2]}"] if given else []
    return [one_line(shown(line), _LINE_CHARS) for line in printed]


class LastingWork:
    """Finds the steps that still matter long after. It looks at each call once."""

    def __init__(self, transcript: Transcript) -> None:
        self._transcript = transcript
        self._may_last: dict[str, bool] = {}

    def steps(self, through: int) -> list[Step]:
        """Read the steps that may have made a commit, or started or watched background work."""
        entries, found = self._transcript.entries, []
        for at in range(max(through - _MESSAGES_READ, 0), through):
            entry = entries[at]
            if entry.role != "assistant" or not names_a_call(entry.fingerprint):
                continue
            if entry.ref not in self._may_last:
                calls = self._transcript.read(entry).calls
                self._may_last[entry.ref] = any(
                    _LASTING.search(c.name + c.arguments) for c in calls
                )
            if self._may_last[entry.ref]:
                results = (n for n in range(at + 1, through) if entries[n].role != "tool")
                found += steps_of(self._transcript, at + 1, next(results, through))
        return found


def background_work(
    transcript: Transcript, steps: Sequence[Step], through: int
) -> list[Background]:
    """Follow each piece of background work to the latest word on it, oldest first."""
    work = {step.handle: Background(step) for step in steps if step.handle}
    if not work:
        return []
    first = min(each.step.result.position for each in work.values())
    reports = sorted([*_polled(steps), *_notices(transcript, list(work), first, through)])
    for ordinal, handle, outcome, has_ended in reports:
        if handle in work and not work[handle].has_ended:
            work[handle] = Background(work[handle].step, outcome, ordinal, has_ended)
    return list(work.values())


_Report = tuple[int, str, str, bool]
"""An ordinal, a handle, what was said about it, and whether that was its end."""


def _polled(steps: Sequence[Step]) -> Iterator[_Report]:
    """Find the results in which the process tool says that a process has ended."""
    for step in steps:
        listed = step.fields.get("processes")
        states = listed if isinstance(listed, list) else [step.arguments | step.fields]
        for state in states:
            if isinstance(state, dict) and state.get("status") in _ENDED:
                code = state.get("exit_code")
                outcome = f"exit {code}" if isinstance(code, int) else state["status"]
                yield step.result.position, str(state.get("session_id")), outcome, True


def _notices(
    transcript: Transcript, handles: Sequence[str], after: int, through: int
) -> Iterator[_Report]:
    """Quote the line in which a notice names a handle, and the status that it gives."""
    for ordinal in range(after + 1, through + 1):
        entry = transcript.entries[ordinal - 1]
        spans = [span for span in entry.spans if span.kind in (Kind.OUTPUT, Kind.REPORT, Kind.NOTE)]
        if entry.role != "user" or not spans:
            continue
        text = item_at(transcript, ordinal).message.text
        notice = "\n".join(span.of(text) for span in spans)
        named = [handle for handle in handles if handle in notice]
        statuses = _STATUS.findall(notice)[:_MOST_STATUSES] if len(named) == 1 else []
        for handle in named:
            line = next(line for line in notice.splitlines() if handle in line)
            quoted = " … ".join([one_line(line, _LINE_CHARS), *statuses])
            yield ordinal, handle, f"«{quoted}»", False
