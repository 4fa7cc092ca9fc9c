"""Make a request valid and fit it inside the window, without a model."""

from .governor import Draft, Fitted, Governor
from .planner import size
from .receipt import Receipt

__all__ = ["Draft", "Fitted", "Governor", "Receipt", "size"]
