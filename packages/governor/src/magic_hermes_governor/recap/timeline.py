"""Trace one person, service or file through the history, and say what was said of it last."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from ..errors import ToolError
from ..journal.messages import StoredMessage
from ..language.periods import Period, day_of
from ..language.similarity import is_question
from ..language.spelling import folded
from ..language.words import UNSPACED, sentences
from ..search.exchange import later_remarks
from .lines import Day, Line, Recap, project_name
from .memories import change_lines, changes_during, group_of, memory_line
from .quoting import CORRECTED, Quoter
from .requests import kind_of, reply_text, words_in
from .sources import Sources
from .work import Work, changed_lines

_NAME_CHARS = 200
_MESSAGES_READ = 1_000
_MOST_LINES = 60
_FOLLOWED_UP = 5
_NEXT_TURN = 6  # messages
_READ_CHARS = 8_000
_QUOTE_CHARS = 240
_SPACED_LETTER = f"[^\\W_{UNSPACED}]"


def timeline(sources: Sources, name: str, period: Period) -> Recap:
    name = " ".join(name.split()).removeprefix("./")
    if len(name) > _NAME_CHARS or not any(character.isalnum() for character in name):
        raise ToolError(f"name a person, a service or a file, in at most {_NAME_CHARS} characters")
    subject = _Subject(sources, name)
    candidates = subject.messages.mentioning(name, period, _MESSAGES_READ)
    found: list[tuple[StoredMessage, Line]] = []
    for row in candidates:
        for line in subject.lines_of(row):
            if not (found and line.kind == "changed" and line.text == found[-1][1].text):
                found.append((row, line))
        if len(found) > _MOST_LINES:
            break
    has_earlier = len(found) > _MOST_LINES or len(candidates) == _MESSAGES_READ
    found = found[:_MOST_LINES]
    if has_earlier and found:
        period = period.within(Period(found[-1][0].created))
    told = [(row, line) for row, line in found if _is_statement(line)]
    changed = [line for _, line in found if line.kind == "changed"]
    followed_up = [] if changed else told[:_FOLLOWED_UP]  # a file's edits say what became of it
    sequels = {line.ref: subject.sequels(row) for row, line in followed_up}
    unnamed = {line.ref: (row, line) for each in sequels.values() for row, line in each}
    for _, line in found:
        unnamed.pop(line.ref, None)
    scoped = [(row.scope, line) for row, line in [*found[::-1], *unnamed.values()]]
    scoped += subject.memory_changes(period)
    current = subject.memories() + changed[:1]
    for _, line in [each for each in told if not each[1].text.endswith(CORRECTED)][:1]:
        current += [replace(line, kind="latest"), *(then for _, then in sequels.get(line.ref, []))]
    about = subject.quoter.plain(name, _NAME_CHARS)
    return Recap(_by_day(sources, scoped), [], about, current, has_earlier)


class _Subject:
    def __init__(self, sources: Sources, name: str) -> None:
        self._sources, self._seen = sources, set[str]()
        self.messages, self.quoter = sources.messages, Quoter(sources.messages)
        words = r"[\s_-]+".join(map(re.escape, re.split(r"[ _-]", folded(name))))
        self._name = re.compile(f"(?<!{_SPACED_LETTER}){words}(?!{_SPACED_LETTER})")
        if re.search(f"[{UNSPACED}]", name):
            self._name = re.compile(words)

    def lines_of(self, row: StoredMessage) -> Iterator[Line]:
        messages, quoter = self.messages, self.quoter
        text = words_in(row) if row.role == "user" else reply_text(row)
        kind = kind_of(row)
        if self._is_in(text) and (kind != "said" or row.words) and self._is_news(kind, text):
            line = quoter.line(kind, self._from_mention(text), row, _QUOTE_CHARS)
            yield from filter(None, [line])
        if row.role == "assistant":
            work = Work(messages, [row])
            changes = {path: each for path, each in work.changes().items() if self._is_in(path)}
            work.steps = [s for s in work.steps if s.step.failed and self._is_in(s.step.command)]
            yield from changed_lines(quoter, changes)
            yield from work.commands(quoter)

    def sequels(self, row: StoredMessage) -> list[tuple[StoredMessage, Line]]:
        """Return what the user said next, because a correction seldom names its subject."""
        remark = next(later_remarks(self.messages, row), None)
        if not remark or remark.ordinal - row.ordinal > _NEXT_TURN or is_question(remark.words):
            return []
        then = self.quoter.line("later", remark.words, remark)
        return [(remark, then)] if then else []

    def memory_changes(self, period: Period) -> list[tuple[str, Line]]:
        changes = [
            (change, memory)
            for change, memory in changes_during(self._sources, period)
            if memory.active and self._is_in(change.after.content)
        ][:_MOST_LINES]
        scopes = (group_of(memory) for _, memory in changes)
        return list(zip(scopes, change_lines(self.quoter, changes), strict=True))

    def memories(self) -> list[Line]:
        named = [each for each in self._sources.active_memories() if self._is_in(each.content)]
        return [memory_line(self.quoter, each, _QUOTE_CHARS) for each in named[-_MOST_LINES:]]

    def _is_news(self, kind: str, text: str) -> bool:
        """Skip a job's repeats. A person who repeats something may be going back to it."""
        is_repeat = text in self._seen
        self._seen.add(text)
        return kind == "said" or not is_repeat

    def _is_in(self, text: str) -> bool:
        return self._name.search(folded(text[:_READ_CHARS])) is not None

    def _from_mention(self, text: str) -> str:
        parts = sentences(self.quoter.masked(text, _READ_CHARS))
        first = next((at for at, part in enumerate(parts) if self._is_in(part)), len(parts))
        return " ".join(parts[first:])


def _is_statement(line: Line) -> bool:
    return line.kind == "said" and not is_question(line.text)


def _by_day(sources: Sources, scoped: list[tuple[str, Line]]) -> list[Day]:
    days = defaultdict(list)
    for scope, line in sorted(scoped, key=lambda pair: pair[1].created):
        days[day_of(line.created, sources.zone), scope].append(line)
    return [Day(date, scope, project_name(scope), lines) for (date, scope), lines in days.items()]
