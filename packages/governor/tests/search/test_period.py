from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from magic_hermes_governor.errors import ToolError
from magic_hermes_governor.journal.database import Journal
from magic_hermes_governor.language import periods as period
from magic_hermes_governor.language.periods import period_between, period_in
from magic_hermes_governor.search.meaning import SearchOptions
from magic_hermes_governor.search.search import search

from .support import hold, ordinals

ZONE = ZoneInfo("Pacific/Auckland")
# A Wednesday there, and Tuesday in UTC. The clocks went back on the 5th.
NOW = datetime(2026, 4, 8, 0, 30, tzinfo=ZONE)
OPTIONS = SearchOptions(ZONE)


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    class Stopped(datetime):
        @classmethod
        def now(cls, zone=None):
            return NOW.astimezone(zone)

    monkeypatch.setattr(period, "datetime", Stopped)


def days(found):
    return " to ".join(datetime.fromtimestamp(at, ZONE).strftime("%m-%d %H") for at in found)


def said(text, days_ago):
    return {"role": "user", "content": text, "timestamp": (NOW - timedelta(days_ago)).timestamp()}


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (
            ["Yesterday's plan", "was war gestern?", "вчера", "我们昨天说了什么"],
            "04-07 00 to 04-08 00",
        ),
        (
            ["the day before yesterday", "2 days ago", "vor zwei Tagen", "last Monday"],
            "04-06 00 to 04-07 00",
        ),
        (
            ["last week?", "letzte Woche", "la semana pasada", "на прошлой неделе", "先週"],
            "03-30 00 to 04-06 00",
        ),
        (["three weeks ago", "hace 3 semanas"], "03-16 00 to 03-23 00"),
        (["last month", "le mois dernier"], "03-01 00 to 04-01 00"),
        (["last weekend"], "04-04 00 to 04-06 00"),
        (["last Wednesday"], "04-01 00 to 04-02 00"),
    ],
)
def test_a_relative_date_is_read_in_the_users_zone(texts, expected):
    assert [days(period_in(text, ZONE)[0]) for text in texts] == [expected] * len(texts)


@pytest.mark.parametrize("text", ["get_today()", "logs/yesterday.txt", "last weekday", "a player"])
def test_a_part_of_a_name_is_no_date(text):
    assert period_in(text, ZONE) is None


@pytest.mark.parametrize(
    ("since", "until", "expected"),
    [
        ("2026-03-02", "2026-03-02", "03-02 00 to 03-03 00"),
        (" 2026-02 ", "Last  Week", "02-01 00 to 04-06 00"),
        ("2026-03-02T09:00", "2026-03-02T00:00Z", "03-02 09 to 03-02 13"),
        ("monday", "now", "04-06 00 to 04-08 00"),
        ("2d", "today", "04-06 00 to 04-09 00"),
    ],
)
def test_since_and_until_take_in_the_whole_of_what_they_name(since, until, expected):
    assert days(period_between(since, until, ZONE)) == expected


@pytest.mark.parametrize(
    ("since", "until", "problem"),
    [
        ("03/04/2026", "", "since takes a date such as"),
        ("", "2026-02-30", "until takes a date such as"),
        ("", "9999", "until takes a date such as"),
        ("today", "2026-03", "is not before until"),
    ],
)
def test_a_bad_bound_is_named(since, until, problem):
    with pytest.raises(ToolError, match=problem):
        period_between(since, until, ZONE)


@pytest.fixture
def messages():
    return hold(
        Journal.in_memory(),
        said("Last week we decided to paint the shed.", 35),
        said("We decided on Postgres.", 6),
        said("Let us go with blue buttons.", 5),
        said("The staging port is 5433.", 1),
    )


def test_last_week_means_the_time_and_not_the_words(messages):
    question = "What did we decide last week?"
    assert ordinals(messages, question, options=OPTIONS)[:2] == [2, 3]
    assert ordinals(messages, question, options=OPTIONS, unasked=True) == [2]
    assert ordinals(messages, "What did we decide today?", options=OPTIONS, unasked=True) == []


def test_a_date_that_is_beside_the_point_loses_nothing(messages):
    request = "I need the staging port today"
    assert ordinals(messages, request, options=OPTIONS, unasked=True) == [4]


def test_a_period_limits_a_search_with_or_without_words(messages):
    last_week = period_between("last week", "last week", ZONE)
    assert ordinals(messages, "decided", period=last_week) == [2]
    hits = search(messages, "", period=last_week, options=OPTIONS)
    assert [(hit.ordinal, hit.day) for hit in hits] == [(3, "2026-04-03"), (2, "2026-04-02")]
