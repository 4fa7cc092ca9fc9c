"""Lessons that a model proposes from the journal, and that a person reviews."""

from .approval import change_of, hold
from .cost import DEFAULT_CAP, Cost, last_cost, read_cap
from .learner import Learner, LearningRun
from .lessons import Lessons
from .proposals import LessonKind, Proposal

__all__ = [
    "DEFAULT_CAP",
    "Cost",
    "Learner",
    "LearningRun",
    "LessonKind",
    "Lessons",
    "Proposal",
    "change_of",
    "hold",
    "last_cost",
    "read_cap",
]
