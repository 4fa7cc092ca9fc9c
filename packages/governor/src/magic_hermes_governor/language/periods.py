"""Read dates, ages and stretches of time, as people name them in queries and options."""

from __future__ import annotations

import math
import re
from datetime import date, datetime, time, timedelta, tzinfo
from typing import NamedTuple

from ..errors import ToolError
from ..regex import lazy_pattern
from .english import MONTHS

Days = tuple[date, date]
"""The first day, and the one after the last."""


class Period(NamedTuple):
    since: float = -math.inf
    until: float = math.inf
    """The first moment that is outside it."""

    def holds(self, moment: float) -> bool:
        return self.since <= moment < self.until

    def within(self, other: Period) -> Period:
        return Period(max(self.since, other.since), min(self.until, other.until))


ALL_TIME = Period()

# Each phrase is so many of a unit ago. The longer ones come first, as some hold shorter ones.
_PHRASES: dict[tuple[str, int], str] = {
    ("day", 2): "(?:the )?day before yesterday|vorgestern|anteayer|avant-hier|anteontem"
    "|позавчера|przedwczoraj|前天|一昨日|그저께",
    ("day", 1): "yesterday|last night|gestern|ayer|anoche|hier soir|d'hier|ontem|ieri|gisteren"
    "|вчера|wczoraj|أمس|אתמול|昨天|昨晚|昨日|어제",
    ("day", 0): "today|tonight|this (?:morning|afternoon|evening)|heute|hoy|aujourd'hui|hoje|oggi"
    "|vandaag|сегодня|dzisiaj|今天|今日|오늘",
    ("week", 2): "(?:the )?week before last|vorletzten? woche|на позапрошлой неделе|上上周|先々週",
    (
        "week",
        1,
    ): "(?:last|previous) week|(?:letzte|vorige|vergangene)[nr]? woche|semana pa(?:s|ss)ada"
    "|semaine (?:dernière|passée)|settimana scorsa|scorsa settimana|vorige week|на прошлой неделе"
    "|w (?:zeszłym|ubiegłym) tygodniu|上周|上週|上个?星期|先週|지난 ?주",
    ("week", 0): "this week|diese[r]? woche|esta semana|cette semaine|questa settimana|deze week"
    "|на этой неделе|w tym tygodniu|这周|本周|今週|이번 ?주",
    ("month", 1): "(?:last|previous) month|(?:letzte|vorige|vergangene)[nr] monat|mes pasado"
    "|mês passado|mois dernier|mese scorso|vorige maand|в прошлом месяце"
    "|w (?:zeszłym|ubiegłym) miesiącu|上个?月|先月|지난 ?달",
    ("month", 0): "this month|diese[nm] monat|este m[eê]s|ce mois-ci|questo mese|deze maand"
    "|в этом месяце|w tym miesiącu|这个月|本月|今月|이번 ?달",
    ("year", 1): "(?:last|previous) year|letztes jahr|año pasado|ano passado|année dernière"
    "|anno scorso|vorig jaar|в прошлом году|w zeszłym roku|去年|작년",
    ("year", 0): "this year|dieses jahr|este año|cette année|в этом году|w tym roku|今年|올해",
}
_UNITS = {
    "hour": "hours?|stunden?|horas?|heures?|час(?:а|ов)?|小时|時間",
    "day": "days?|tag(?:en)?|d[ií]as?|jours?|день|дня|дней|天|日",
    "week": "weeks?|wochen?|semanas?|semaines?|недел[юиь]|周|週間",
    "month": "months?|monat(?:en)?|mes(?:es)?|mois|месяц(?:а|ев)?|个月|ヶ月",
    "year": "years?|jahr(?:en)?|años?|ans?|года?|лет|年",
}
_DAYS_IN = {"hour": 1 / 24, "day": 1, "week": 7, "month": 30, "year": 365}
_NUMBERS = {
    word: number
    for number, words in enumerate(
        [
            *("a|an|one|einem|einer|un|una|une", "two|a couple of|zwei|dos|deux|два|две|两"),
            *("three|a few|few|drei|tres|trois|три|三", "four", "five", "six", "seven", "eight"),
            *("nine", "ten"),
        ],
        1,
    )
    for word in words.split("|")
}
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_AMOUNT = rf"(?P<count>\d{{1,3}}|{'|'.join(_NUMBERS)}) ?(?P<unit>{'|'.join(_UNITS.values())})"
_LETTER = "[a-zà-ÿа-яё0-9_/]"


def _whole(pattern: str) -> re.Pattern[str]:
    """Compile a pattern that does not match inside a word or a path, in scripts with spaces."""
    return lazy_pattern(f"(?<!{_LETTER})(?:{pattern})(?:['’]s)?(?!{_LETTER}|\\.\\w)", re.IGNORECASE)


_RECENT = _whole(
    rf"(?:the last|(?:the )?past|last(?= \d| {'| '.join(_NUMBERS)}))"
    rf" (?:(?P<count>\d{{1,3}}|{'|'.join(_NUMBERS)}) )?(?P<unit>hour|day|week|month|year)s?"
)
_AGO = [_whole(f"{_AMOUNT} ?(?:ago|назад|前)"), _whole(f"(?:vor|hace|il y a) {_AMOUNT}")]
_WEEKDAY = _whole(f"(?:last|this past) (?P<day>{'|'.join(_WEEKDAYS)}|weekend)")
_NAMED = {when: _whole(pattern) for when, pattern in _PHRASES.items()}
_SINCE = lazy_pattern(r"\b(?:since|seit|desde|depuis) $", re.IGNORECASE)
_AGE = lazy_pattern(r"(\d{1,9}(?:\.\d+)?) ?(h|d|w|mo|y|(?:hour|day|week|month|year)s?)")
_MONTH = "|".join(f"{name[:3]}(?:{name[3:]})?" for name in MONTHS)
_DAY = r"(\d\d?)(?:st|nd|rd|th)?"
_NUMERIC_DATE = lazy_pattern(r"\b(\d{4})-(\d\d)(?:-(\d\d))?\b")
_SPELLED_DATE = lazy_pattern(
    rf"\b(in |during |of )?(?:{_DAY} (?:of )?)?({_MONTH})\b\.?(?: {_DAY}\b)?(?:,? ?(\d{{4}})\b)?"
)
_ISO = lazy_pattern(r"(\d{4})(?:[-/](\d\d?)(?:[-/](\d\d?))?)?")


def period_in(text: str, zone: tzinfo | None) -> tuple[Period, str] | None:
    """Return the period that a relative date in the text names, and the text without it."""
    if not (found := _relative(text, datetime.now(zone))):
        return None
    period, phrase = found
    before, after = text[: phrase.start()], text[phrase.end() :]
    if since := _SINCE.search(before):
        return Period(period.since), f"{before[: since.start()]} {after}"
    return period, f"{before} {after}"


def period_between(since: str, until: str, zone: tzinfo | None) -> Period:
    """Read two bounds, of which either may be empty. A day, week or month counts whole."""
    period = Period(
        _bound("since", since, zone).since if since else -math.inf,
        _bound("until", until, zone).until if until else math.inf,
    )
    if period.since >= period.until:
        raise ToolError(f"since ({since}) is not before until ({until})")
    return period


def age_seconds(typed: str) -> float | None:
    """Read an age such as 12h, 90d, 8w, 6mo or 2 years. Return None if the text is not one."""
    if not (age := _AGE.fullmatch(typed.strip().lower())):
        return None
    days = next(days for unit, days in _DAYS_IN.items() if unit[0] == age[2][0])
    return float(age[1]) * days * 86_400


def first_date(text: str) -> tuple[int, int, int] | None:
    """Find the first date in a lower-case text, as year, month and day. A missing part is 0."""
    if numeric := _NUMERIC_DATE.search(text):
        return int(numeric[1]), int(numeric[2]), int(numeric[3] or 0)
    for lead, day_before, name, day_after, year in _SPELLED_DATE.findall(text):
        if lead or day_before or day_after or year:  # or it may be a verb, or somebody's name
            month = [month[:3] for month in MONTHS].index(name[:3]) + 1
            return int(year or 0), month, int(day_before or day_after or 0)
    return None


def day_of(moment: float, zone: tzinfo | None) -> str:
    """Return the ISO date on which a moment falls."""
    return datetime.fromtimestamp(moment, zone).date().isoformat()


def _bound(name: str, typed: str, zone: tzinfo | None) -> Period:
    text, now = " ".join(typed.lower().split()), datetime.now(zone)
    if text == "now":
        return Period(now.timestamp(), now.timestamp())
    if (age := age_seconds(text)) is not None:
        return Period(now.timestamp() - age, now.timestamp() - age)
    if text in _WEEKDAYS:
        return _period(_weekday(text, now.date() + timedelta(1)), zone)
    if (found := _relative(text, now)) and found[1][0] == text:
        return found[0]
    try:
        if iso := _ISO.fullmatch(text):
            first = date(int(iso[1]), int(iso[2] or 1), int(iso[3] or 1))
            return _period(
                _calendar("day" if iso[3] else "month" if iso[2] else "year", 0, first), zone
            )
        exact = datetime.fromisoformat(text.upper().replace("Z", "+00:00"))
        moment = exact.replace(tzinfo=exact.tzinfo or zone).timestamp()
    except (ValueError, OverflowError, OSError):
        raise ToolError(
            f"{name} takes a date such as 2026-03-14, 2026-03, yesterday or 3 days ago,"
            f" not {typed!r:.40}"
        ) from None
    return Period(moment, moment)


def _relative(text: str, now: datetime) -> tuple[Period, re.Match[str]] | None:
    today, zone = now.date(), now.tzinfo
    if found := _RECENT.search(text):
        return Period(now.timestamp() - _seconds(found)), found
    if found := next(filter(None, (pattern.search(text) for pattern in _AGO)), None):
        return _around(now, found), found
    if found := _WEEKDAY.search(text):
        return _period(_weekday(found["day"].lower(), today), zone), found
    for (unit, ago), pattern in _NAMED.items():
        if found := pattern.search(text):
            return _period(_calendar(unit, ago, today), zone), found
    return None


def _amount(found: re.Match[str]) -> tuple[int, str]:
    count = (found["count"] or "1").casefold()
    unit = next(unit for unit, p in _UNITS.items() if re.fullmatch(p, found["unit"], re.IGNORECASE))
    return int(count) if count.isdecimal() else _NUMBERS.get(count, 1), unit


def _seconds(found: re.Match[str]) -> float:
    count, unit = _amount(found)
    return count * _DAYS_IN[unit] * 86_400


def _around(now: datetime, found: re.Match[str]) -> Period:
    """Read "three days ago" as that day, "three weeks ago" as that week, and "a few" loosely."""
    count, unit = _amount(found)
    if unit == "hour" or found["count"].lower().startswith(("a few", "few", "a couple")):
        one = _DAYS_IN[unit] * 86_400
        return Period(now.timestamp() - (count + 2) * one, now.timestamp() - (count - 2) * one)
    return _period(_calendar(unit, count, now.date()), now.tzinfo)


def _calendar(unit: str, ago: int, today: date) -> Days:
    if unit in ("day", "week"):
        length = timedelta(_DAYS_IN[unit])
        first = (today - timedelta(today.weekday()) if unit == "week" else today) - ago * length
        return first, first + length
    if unit == "year":
        return date(today.year - ago, 1, 1), date(today.year - ago + 1, 1, 1)
    months = today.year * 12 + today.month - 1 - ago
    return date(months // 12, months % 12 + 1, 1), date(
        (months + 1) // 12, (months + 1) % 12 + 1, 1
    )


def _weekday(name: str, today: date) -> Days:
    """Return the latest such weekday before today."""
    weekday = _WEEKDAYS.index("sunday" if name == "weekend" else name)
    last = today - timedelta((today.weekday() - weekday - 1) % 7 + 1)
    return last - timedelta(1) if name == "weekend" else last, last + timedelta(1)


def _period(days: Days, zone: tzinfo | None) -> Period:
    return Period(*(datetime.combine(day, time(), zone).timestamp() for day in days))


def expiry(typed: str, zone: tzinfo | None) -> float:
    """Read when something ends: after a day or month that is to come, or an age from now."""
    now = datetime.now(zone).timestamp()
    if age := age_seconds(typed):
        end = now + age
    elif re.match(r"\s*\d{4}[-/]", typed):
        end = _bound("until", typed, zone).until
    else:
        raise ToolError(f"until takes a date as YYYY-MM-DD, or 12h, 3d or 2w; not {typed!r:.40}")
    if not now < end < now + 100 * _DAYS_IN["year"] * 86_400:
        raise ToolError(f"until must be in the next 100 years; today is {day_of(now, zone)}")
    return end
