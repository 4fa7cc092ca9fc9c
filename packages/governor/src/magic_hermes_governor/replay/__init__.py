"""Replay a recorded conversation, to see what an engine costs and what it keeps in view."""

from .engines import Requests, embedded_requests
from .score import Recording, Score

__all__ = ["Recording", "Requests", "Score", "embedded_requests"]
