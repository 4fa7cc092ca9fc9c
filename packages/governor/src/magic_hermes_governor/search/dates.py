"""Read a date in a query as the time at which a message may have been written."""

from __future__ import annotations

import re
from datetime import date, timedelta

from ..journal.index import date_term
from .english import MONTHS

_DAYS_AROUND = range(-1, 8)  # a day early for time zones; people tell of things for a week after
_YEARS_BACK = 10
_MONTH = "|".join(f"{name[:3]}(?:{name[3:]})?" for name in MONTHS)
_DAY = r"(\d\d?)(?:st|nd|rd|th)?"
_ISO = re.compile(r"\b(\d{4})-(\d\d)(?:-(\d\d))?\b")
_SPELLED = re.compile(
    rf"\b(in |during |of )?(?:{_DAY} (?:of )?)?({_MONTH})\b\.?(?: {_DAY}\b)?(?:,? ?(\d{{4}})\b)?"
)


def date_terms(text: str) -> list[str]:
    """The index's words for the first date in this lower-case text."""
    if iso := _ISO.search(text):
        return _terms(int(iso[1]), int(iso[2]), int(iso[3] or 0))
    for lead, day_before, name, day_after, year in _SPELLED.findall(text):
        if lead or day_before or day_after or year:  # or it may be a verb, or somebody's name
            month = [month[:3] for month in MONTHS].index(name[:3]) + 1
            now = date.today().year
            years = [int(year)] if year else range(now - _YEARS_BACK, now + 1)
            day = int(day_before or day_after or 0)
            return [term for year in years for term in _terms(year, month, day)]
    return []


def _terms(year: int, month: int, day: int) -> list[str]:
    if not day:
        return [date_term(year, month)]
    try:
        days = [date(year, month, day) + timedelta(offset) for offset in _DAYS_AROUND]
    except (ValueError, OverflowError):
        return []
    return [date_term(near.year, near.month, near.day) for near in days]
