"""Read a date in a query as the time at which a message may have been written."""

from __future__ import annotations

from datetime import date, timedelta

from ..journal.index import date_term
from ..language.periods import first_date

_DAYS_AROUND = range(-1, 8)  # a day early for time zones; people tell of things for a week after
_YEARS_BACK = 10


def date_terms(text: str) -> list[str]:
    """Return the index's terms for the first date in this lower-case text."""
    if not (found := first_date(text)):
        return []
    year, month, day = found
    now = date.today().year
    years = [year] if year else range(now - _YEARS_BACK, now + 1)
    return [term for each in years for term in _terms(each, month, day)]


def _terms(year: int, month: int, day: int) -> list[str]:
    if not day:
        return [date_term(year, month)]
    try:
        days = [date(year, month, day) + timedelta(offset) for offset in _DAYS_AROUND]
    except (ValueError, OverflowError):
        return []
    return [date_term(near.year, near.month, near.day) for near in days]
