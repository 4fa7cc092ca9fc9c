"""Lessons that a model proposes from the journal, and that a person reviews."""

from .cost import DEFAULT_CAP, Cost, read_cap
from .learner import Learner, Run
from .lessons import Lessons
from .proposals import LessonKind, Proposal
from .review import decide, read_decision, waiting
from .wording import evidence_lines, heading, run_lines

__all__ = [
    "DEFAULT_CAP",
    "Cost",
    "Learner",
    "LessonKind",
    "Lessons",
    "Proposal",
    "Run",
    "decide",
    "evidence_lines",
    "heading",
    "read_cap",
    "read_decision",
    "run_lines",
    "waiting",
]
