"""Quote what tool calls came to: the commits, the files changed, and how commands ended."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ..activity.lasting import background_work, commits_of
from ..activity.steps import stored_steps
from ..journal.messages import Messages, StoredMessage
from ..transcript.transcript import Transcript
from ..viewer.projects import Projects
from .lines import Line
from .quoting import Quoter

_COMMAND_CHARS = 100


class Work:
    """Lists everything newest first. It quotes no command's output, which may be anybody's."""

    def __init__(self, messages: Messages, calling: Sequence[StoredMessage]) -> None:
        self._messages = messages
        self.steps = list(stored_steps(messages, calling))

    def changes(self) -> dict[str, list[StoredMessage]]:
        """Map each file, by its path within the project, to the calls that changed it."""
        edits = [(path, call) for step, call, _ in self.steps for path in step.changed]
        found: dict[str, list[StoredMessage]] = {}
        if edits:
            projects = Projects(self._messages.viewer.scope.home)
            for path, call in edits:
                found.setdefault(projects.path_within(call.scope, path), []).append(call)
        return found

    def commits(self, quoter: Quoter) -> list[Line]:
        lines = (
            quoter.line("committed", commit, result)
            for step, _, result in self.steps
            for commit in reversed(commits_of(step, quoter.shown))
        )
        return list(filter(None, lines))

    def commands(self, quoter: Quoter) -> Iterator[Line]:
        """Yield the last run of each command that was waited for, with its outcome."""
        seen = set()
        for step, _, result in self.steps:
            if step.command and not step.handle and step.command not in seen:
                seen.add(step.command)
                if line := quoter.line("ran", step.command, result, _COMMAND_CHARS):
                    yield replace(line, text=f"{line.text} ({step.outcome or 'no exit code'})")

    def background(self, quoter: Quoter, last: StoredMessage) -> Iterator[Line]:
        """Yield the work that this message's conversation started, with the latest word on it."""
        own = [each for each in self.steps if each.result.conversation == last.conversation]
        if not (started := {step.handle: result for step, _, result in own if step.handle}):
            return
        transcript = Transcript(self._messages.journal, last.conversation)
        steps = [each.step for each in reversed(own)]
        for work in reversed(background_work(transcript, steps, last.ordinal)):
            step = work.step
            about = step.command or str(step.arguments.get("goal") or step.call.name)
            if line := quoter.line("background", about, started[step.handle], _COMMAND_CHARS):
                outcome = quoter.plain(f"({step.handle}): {work.outcome or 'no end reported'}")
                yield replace(line, text=f"{line.text} {outcome}")


def changed_lines(quoter: Quoter, changes: dict[str, list[StoredMessage]]) -> Iterator[Line]:
    for path, rows in changes.items():
        if line := quoter.line("changed", path, replace(rows[0], role="tool")):
            yield replace(line, text=f"{line.text} ({len(rows)} times)") if rows[1:] else line
