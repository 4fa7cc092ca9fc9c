"""Recall: search the journal, and bring back what a request left out."""

from .expand import expand
from .options import SearchOptions
from .results import Hit, search

__all__ = ["Hit", "SearchOptions", "expand", "search"]
