"""Build the recap of a period, by day and project: from checkpoints, and else from quotations.

The work is bounded whatever the period holds: SQL finds a fixed number of requests and of tool
calls, and of the requests only those that are shown are decoded.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime, time, tzinfo
from itertools import islice
from typing import NamedTuple

from ..attribution.spans import Kind
from ..checkpoints import VisibleCheckpoint, daily_checkpoints, latest_visible
from ..journal.facts import Fact
from ..journal.messages import IS_CALL, IS_PROMPT, IS_REQUEST, Messages, StoredMessage
from ..language.periods import Period, day_of, period_between
from ..memory.changes import Change
from .handoffs import chain_to
from .lines import Day, Line, Recap, project_name
from .memories import change_lines, changes_during, group_of
from .quoting import Quoter
from .requests import by_job, requests, scheduled
from .sources import Sources
from .standing import last_turn, latest_work, note_lines, run_lines, saved_note_lines, todo_lines
from .timeline import timeline
from .work import Work, changed_lines

DEFAULT_SINCE = "7d"

_MOST_DAYS = 31
_CALLS_READ, _REQUESTS_READ = 2_000, 5_000
_LINES_OF_A_KIND, _LEAST_LINES, _MOST_LINES = 150, 2, 8
_MORE_RESULTS = 4  # times as many notes and commits are shown, as they say what came of the day
_MOST_SECTIONS = 120
_MOST_CHECKPOINTS = 300
_CONVERSATIONS_STANDING = 10
_RESULTS = ("done", "failed", "decided")


class _Latest(NamedTuple):
    rows: list[StoredMessage]
    is_cut: bool


@dataclass
class _Section:
    requests: dict[Kind, list[StoredMessage]] = field(default_factory=lambda: defaultdict(list))
    calls: list[StoredMessage] = field(default_factory=list)
    changes: list[tuple[Change, Fact]] = field(default_factory=list)
    checkpoints: list[tuple[VisibleCheckpoint, float]] = field(default_factory=list)
    """The day's last of each conversation, with the time at which the day's part began."""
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
    shown = [_day(messages, quoter, key, sections[key], most) for key in reversed(keys)]
    prompts = [row for key in keys for row in sections[key].requests[Kind.WORDS]]
    ends = _last_messages(messages, prompts, period)
    return Recap(
        [day for day in shown if day.lines],
        list(_standing(sources, quoter, ends)),
        has_earlier=has_earlier,
        last_days={last.conversation: day_of(last.created, sources.zone) for last in ends},
    )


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
    """Group the period's requests, calls, checkpoints and changes of memory by date and scope."""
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
    for found in daily_checkpoints(messages, period, sources.zone, _MOST_CHECKPOINTS):
        since = next((day.since for day in days if day.holds(found.anchor.created)), 0)
        key = (day_of(found.anchor.created, sources.zone), found.anchor.scope)
        sections[key].checkpoints.append((found, since))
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
    messages: Messages, quoter: Quoter, key: tuple[str, str], section: _Section, most: int
) -> Day:
    covered = {found.anchor.conversation: found.anchor.ordinal for found, _ in section.checkpoints}
    asked, delegated = (
        [row for row in section.requests[kind] if row.ordinal > covered.get(row.conversation, 0)]
        for kind in (Kind.WORDS, Kind.BRIEF)
    )
    work = Work(messages, section.calls)
    notes = [line for each in section.checkpoints for line in _new_notes(quoter, *each)[::-1]]
    results = {kind: [line for line in notes if line.kind == kind] for kind in _RESULTS}
    results["committed"] = work.commits(quoter)
    files = dict(sorted(work.changes().items(), key=lambda pair: -len(pair[1])))
    jobs = by_job(section.requests[Kind.JOB])
    changes = list(
        {memory.id: (change, memory) for change, memory in section.changes[::-1]}.values()
    )
    kinds: dict[str, tuple[int, Iterable[Line]]] = {
        **{kind: (len(lines), lines) for kind, lines in results.items()},
        "asked": (len(asked), requests(messages, quoter, "asked", asked)),
        "delegated": (len(delegated), requests(messages, quoter, "delegated", delegated)),
        "scheduled": (len(jobs), scheduled(messages, quoter, jobs)),
        "changed": (len(files), changed_lines(quoter, files)),
        "memory": (len(changes), change_lines(quoter, changes[::-1])),
    }
    lines, omitted = [], {}
    for kind, (count, found) in kinds.items():
        limit = most * _MORE_RESULTS if kind in results else most
        taken = list(islice(found, limit + 1))
        lines += sorted(taken[:limit], key=lambda line: -line.created)[::-1]
        if taken[limit:]:
            omitted[kind] = count - limit
    return Day(*key, project_name(key[1]), lines, omitted, section.is_partial)


def _new_notes(quoter: Quoter, found: VisibleCheckpoint, since: float) -> list[Line]:
    """Leave out the notes that a checkpoint has only copied from before that time."""
    earlier = latest_visible(found.anchor, since) if since else None
    known = set(earlier.checkpoint.notes if earlier else ())
    new = replace(
        found.checkpoint, notes=tuple(n for n in found.checkpoint.notes if n not in known)
    )
    return note_lines(quoter, found._replace(checkpoint=new), _RESULTS)


def _standing(sources: Sources, quoter: Quoter, ends: list[StoredMessage]) -> Iterator[Line]:
    """Yield where each conversation stands. Only the latest in a scope has its end quoted."""
    latest = {last.scope: last for last in ends}
    checkpoints = {last: latest_visible(last) for last in ends}
    latest_with_notes = {last.scope: last for last in ends if checkpoints[last]}
    taken_up = {
        name for last in ends for name in chain_to(sources.messages, last.conversation)[:-1]
    }
    for last in ends:
        if last.conversation in taken_up:
            yield from saved_note_lines(sources, quoter, last)
            continue
        found, work = checkpoints[last], latest_work(last)
        is_latest = latest[last.scope] is last
        if found:
            kinds = ["goal", "open", "next"] if latest_with_notes[last.scope] is last else ["open"]
            yield from note_lines(quoter, found, kinds)
        yield from saved_note_lines(sources, quoter, last)
        yield from todo_lines(quoter, last, work, found.anchor.ordinal if found else 0)
        is_covered = found and not last.source.after(found.anchor, f"({IS_PROMPT} OR {IS_CALL})")
        if is_latest and not is_covered:
            yield from [*run_lines(quoter, last, work), *last_turn(quoter, last)]


def _last_messages(
    messages: Messages, prompts: list[StoredMessage], period: Period
) -> list[StoredMessage]:
    """Return the period's last message of the latest conversations, oldest first."""
    latest: dict[str, StoredMessage] = {}
    for prompt in sorted(prompts, key=lambda row: -row.created):
        latest.setdefault(prompt.conversation, prompt)
    return [
        last if period.holds(last.created) else messages.reply_to(prompt) or prompt
        for prompt in reversed([*latest.values()][:_CONVERSATIONS_STANDING])
        for last in messages.of_conversation(prompt.conversation, 1)
    ]
