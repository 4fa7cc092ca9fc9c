"""A person's decision, as typed after `review` in the shell or in a chat."""

from __future__ import annotations

import re
from datetime import datetime, tzinfo
from typing import NamedTuple

from ..errors import ToolError
from .cost import last_cost
from .lessons import Lessons
from .proposals import Proposal
from .wording import listing, proposal_lines

_USAGE = "use accept N..., reject N... or edit N TEXT"
_DECISION = re.compile(r"(accept|reject)((?:[\s,]+#?\d{1,15}\.?)+)", re.IGNORECASE)
_EDIT = re.compile(r"edit\s+#?(\d{1,15})[.:]?\s+(.+)", re.IGNORECASE | re.DOTALL)


class Decision(NamedTuple):
    action: str
    numbers: list[int]
    text: str = ""


class Reviewed(NamedTuple):
    proposals: list[Proposal]
    lines: list[str]


def read_decision(typed: str) -> Decision | None:
    """None asks for the list."""
    typed = typed.strip()
    if typed.lower() in ("", "list"):
        return None
    if found := _DECISION.fullmatch(typed):
        return Decision(found[1].lower(), [*dict.fromkeys(map(int, re.findall(r"\d+", found[2])))])
    if found := _EDIT.fullmatch(typed):
        return Decision("edit", [int(found[1])], found[2])
    raise ToolError(_USAGE)


def waiting(lessons: Lessons, review: str, zone: tzinfo | None) -> Reviewed:
    pending = lessons.pending()
    lines = listing(pending, review)
    if cost := last_cost(lessons.journal, lessons.key):
        when = datetime.fromtimestamp(cost.started, zone)
        lines.append(f"The last run, on {when:%Y-%m-%d at %H:%M}, took {cost}.")
        if cost.error:
            lines.append(f"It failed: {cost.error}.")
    return Reviewed(pending, lines)


def decide(lessons: Lessons, decision: Decision, author: str, review: str) -> Reviewed:
    """Nothing is changed unless every number is that of a waiting proposal."""
    chosen = [lessons.get(number) for number in decision.numbers]
    if decision.action == "edit":
        edited = lessons.edit(chosen[0], decision.text)
        advice = f"It still waits: `{review} accept {edited.id}`."
        return Reviewed([edited], [*proposal_lines(edited), advice])
    lines = []
    for proposal in chosen:
        if decision.action == "reject":
            lessons.reject(proposal)
            outcome = "Rejected. It will not be proposed again."
        elif proposal in lessons.pending():
            outcome = lessons.accept(proposal, author)
        else:
            outcome = "Left out: one that you accepted before it has settled this."
        lines.append(f"{proposal.id}. {outcome}")
    return Reviewed(chosen, lines)
