"""Replay a recorded conversation, to see what an engine costs and what it keeps in view."""

from .engines import embedded_requests
from .results import describe_runs, describe_summary, rows_of, summarise
from .score import Recording, Requests, Score

__all__ = [
    "Recording",
    "Requests",
    "Score",
    "describe_runs",
    "describe_summary",
    "embedded_requests",
    "rows_of",
    "summarise",
]
