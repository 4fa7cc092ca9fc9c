"""Recall: search the journal, and bring back what a request left out."""

from .expand import expand
from .results import Hit, search

__all__ = ["Hit", "expand", "search"]
