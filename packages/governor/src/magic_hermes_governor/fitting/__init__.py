"""Fit: a request that is valid and inside the window, without a model."""

from .budget import Budget, Mode
from .governor import Draft, Fitted, Governor
from .planner import size
from .receipt import Receipt

__all__ = ["Budget", "Draft", "Fitted", "Governor", "Mode", "Receipt", "size"]
