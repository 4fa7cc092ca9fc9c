"""Recall: search the journal, and bring back what a request left out."""

from .answers import search_with_sequels
from .elsewhere import describe_elsewhere, hits_elsewhere
from .embedder import Embedder, ModelUnavailable
from .expand import expand
from .hit import Hit, is_miss
from .indexer import BackgroundIndexer, index_steps
from .meaning import Meaning
from .models import TOKENIZER, WEIGHTS, open_endpoint, open_folder
from .options import SearchOptions
from .render import hit_lines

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
    "hit_lines",
    "hits_elsewhere",
    "index_steps",
    "is_miss",
    "open_endpoint",
    "open_folder",
    "search_with_sequels",
]
