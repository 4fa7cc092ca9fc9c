"""Replay a recorded conversation, to see what an engine costs and what it keeps in view."""

from .engines import Requests
from .score import Recording, Score

__all__ = ["Recording", "Requests", "Score"]
