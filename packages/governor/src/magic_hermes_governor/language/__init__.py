"""Read words, sentences and dates in any language. Nothing here knows about storage."""

from .periods import ALL_TIME, age_seconds, expiry, period_between

__all__ = [
    "ALL_TIME",
    "age_seconds",
    "expiry",
    "period_between",
]
