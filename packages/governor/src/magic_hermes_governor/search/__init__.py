"""Recall: search the journal, and bring back what a request left out."""

from ..errors import ModelUnavailable
from ..model import Embedder
from .embedder import TOKENIZER, WEIGHTS, open_endpoint, open_folder
from .expand import expand, full_text
from .hit import Hit, hit_lines, is_miss
from .indexer import BackgroundIndexer, index_steps
from .meaning import Meaning, SearchOptions
from .search import describe_elsewhere, hits_elsewhere, search

__all__ = [
    "TOKENIZER",
    "WEIGHTS",
    "BackgroundIndexer",
    "Embedder",
    "Hit",
    "Meaning",
    "ModelUnavailable",
    "SearchOptions",
    "describe_elsewhere",
    "expand",
    "full_text",
    "hit_lines",
    "hits_elsewhere",
    "index_steps",
    "is_miss",
    "open_endpoint",
    "open_folder",
    "search",
]
