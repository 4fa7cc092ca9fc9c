"""The recap of a period, by day and project.

The work is bounded whatever the period holds: SQL finds a fixed number of requests and of tool
calls, and of the requests only those that are shown are decoded.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime, time, tzinfo
from itertools import islice
from typing import NamedTuple

from ..attribution.spans import Kind
from ..journal.facts import Fact
from ..journal.messages import IS_CALL, IS_REQUEST, Messages, StoredMessage
from ..language.periods import Period, day_of, period_between
from ..memory.changes import Change
from .handoffs import chain_to
from .lines import Day, Line, Recap, project_name
from .memories import change_lines, changes_during, group_of
from .open_items import left_open
from .quoting import Quoter
from .requests import by_job, requests, scheduled
from .sources import Sources
from .timeline import timeline
from .work import Work

DEFAULT_SINCE = "7d"

_MOST_DAYS = 31
_CALLS_READ, _REQUESTS_READ = 2_000, 5_000
_LINES_OF_A_KIND, _LEAST_LINES, _MOST_LINES = 150, 2, 12
_MOST_SECTIONS = 120
_CONVERSATIONS_LEFT_OPEN = 10


class _Latest(NamedTuple):
    rows: list[StoredMessage]
    is_cut: bool


@dataclass
class _Section:
    requests: dict[Kind, list[StoredMessage]] = field(default_factory=lambda: defaultdict(list))
    calls: list[StoredMessage] = field(default_factory=list)
    changes: list[tuple[Change, Fact]] = field(default_factory=list)
    is_partial: bool = False


def asked_recap(sources: Sources, since: str = "", until: str = "", about: str = "") -> Recap:
    """Build a recap from typed options. A timeline reaches back all the way by default."""
    if about:
        return timeline(sources, about, period_between(since, until, sources.zone))
    return recap(
        sources, period_between(since or ("" if until else DEFAULT_SINCE), until, sources.zone)
    )


def recap(sources: Sources, period: Period) -> Recap:
    messages, quoter = sources.messages, Quoter(sources.messages)
    days = list(islice(_active_days(messages, period, sources.zone), _MOST_DAYS + 1))
    if has_earlier := len(days) > _MOST_DAYS:
        days.pop()
        period = Period(days[-1].since, period.until)
    sections = _sections(sources, messages, period, days)
    keys = sorted(sections, reverse=True)
    if keys[_MOST_SECTIONS:]:
        has_earlier, keys = True, [key for key in keys if key[0] >= keys[_MOST_SECTIONS - 1][0]]
    most = min(max(_LINES_OF_A_KIND // max(len(keys), 1), _LEAST_LINES), _MOST_LINES)
    works = {key: Work(messages, sections[key].calls) for key in keys}
    shown = [_day(messages, quoter, key, sections[key], works[key], most) for key in reversed(keys)]
    prompts = [row for key in keys for row in sections[key].requests[Kind.WORDS]]
    still_open = list(_still_open(sources, messages, quoter, prompts, list(works.values())))
    return Recap([day for day in shown if day.lines], still_open, has_earlier=has_earlier)


def _active_days(messages: Messages, period: Period, zone: tzinfo | None) -> Iterator[Period]:
    """Yield the days that have a message, newest first."""
    while latest := messages.during(period, limit=1):
        date = datetime.fromtimestamp(latest[0].created, zone).date()
        midnight = min(datetime.combine(date, time(), zone).timestamp(), latest[0].created)
        yield period.within(Period(midnight))
        period = Period(period.since, midnight)


def _sections(
    sources: Sources, messages: Messages, period: Period, days: list[Period]
) -> dict[tuple[str, str], _Section]:
    """Group the period's requests, calls and changes of memory by date and scope."""
    sections: dict[tuple[str, str], _Section] = defaultdict(_Section)
    quiet_first = sorted(days, key=messages.count)
    calls = _shared_out(messages, quiet_first, IS_CALL, _CALLS_READ)
    asked = _shared_out(messages, quiet_first, IS_REQUEST, _REQUESTS_READ)
    for day in days:
        date, kinds = day_of(day.since, sources.zone), messages.unattended_kinds(asked[day].rows)
        for row in asked[day].rows:
            section = sections[date, row.scope]
            section.requests[kinds.get(row.ref, Kind.WORDS)].append(row)
            section.is_partial |= asked[day].is_cut or (
                calls[day].is_cut and row.created < calls[day].rows[-1].created
            )
        for row in calls[day].rows:
            sections[date, row.scope].calls.append(row)
    for change, memory in changes_during(sources, period):
        date = day_of(change.after.created, sources.zone)
        sections[date, group_of(memory)].changes.append((change, memory))
    return sections


def _shared_out(
    messages: Messages, days: list[Period], wanted: str, most: int
) -> dict[Period, _Latest]:
    """Give each day an equal share of `most`, and pass on what a day does not need."""
    found = {}
    for done, day in enumerate(days):
        share = most // (len(days) - done)
        latest = messages.during(day, wanted, share + 1)
        found[day] = _Latest(latest[:share], len(latest) > share)
        most -= len(found[day].rows)
    return found


def _day(
    messages: Messages,
    quoter: Quoter,
    key: tuple[str, str],
    section: _Section,
    work: Work,
    most: int,
) -> Day:
    asked, delegated = section.requests[Kind.WORDS], section.requests[Kind.BRIEF]
    jobs = by_job(section.requests[Kind.JOB])
    changes = list(
        {memory.id: (change, memory) for change, memory in section.changes[::-1]}.values()
    )
    kinds: dict[str, tuple[int, Iterable[Line]]] = {
        "asked": (len(asked), requests(messages, quoter, "asked", asked)),
        "delegated": (len(delegated), requests(messages, quoter, "delegated", delegated)),
        "scheduled": (len(jobs), scheduled(messages, quoter, jobs)),
        "changed": (len(work.changes), work.changed(quoter)),
        "failed": (len(work.failures), work.failed(quoter)),
        "memory": (len(changes), change_lines(quoter, changes[::-1])),
    }
    lines, omitted = [], {}
    for kind, (count, found) in kinds.items():
        taken = list(islice(found, most + 1))
        lines += sorted(taken[:most], key=lambda line: -line.created)[::-1]
        if taken[most:]:
            omitted[kind] = count - most
    return Day(*key, project_name(key[1]), lines, omitted, section.is_partial)


def _still_open(
    sources: Sources,
    messages: Messages,
    quoter: Quoter,
    prompts: list[StoredMessage],
    works: list[Work],
) -> Iterator[Line]:
    """Of a conversation that another went on from, only the notes."""
    ends = _last_messages(messages, prompts)
    taken_up = {
        name for last in ends for name in chain_to(sources.messages, last.conversation)[:-1]
    }
    for last in ends:
        lines = left_open(messages, quoter, last, works, sources.open_notes(last.conversation))
        yield from (line for line in lines if line.kind == "note" or line.session not in taken_up)


def _last_messages(messages: Messages, prompts: list[StoredMessage]) -> list[StoredMessage]:
    """Of the conversations in which someone spoke last, oldest first."""
    newest_first = sorted(prompts, key=lambda row: -row.created)
    latest = list(dict.fromkeys(row.conversation for row in newest_first))
    chosen = reversed(latest[:_CONVERSATIONS_LEFT_OPEN])
    return [row for conversation in chosen for row in messages.of_conversation(conversation, 1)]
