"""What search by meaning needs of a model."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol


class ModelUnavailable(Exception):
    """The model is missing, broken or out of reach. The message says which, and quotes no text."""


class Embedder(Protocol):
    @property
    def name(self) -> str:
        """Differs whenever the vectors would."""

    def embed(self, texts: Sequence[str], *, urgent: bool = False) -> Sequence[Sequence[float]]:
        """A vector for each text. Someone is waiting for an `urgent` one."""
