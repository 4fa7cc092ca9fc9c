"""Proposals and runs as a person reads them, in the shell or in a chat."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from textwrap import indent

from ..journal.refs import FACT_REF
from ..text import one_line
from .learner import Run
from .proposals import Proposal

_QUOTE_CHARS = 300


def heading(proposal: Proposal) -> str:
    """What accepting it would do."""
    if proposal.kind == "skill":
        return f"Add the skill {proposal.name}, for everyone who talks to this profile"
    if proposal.kind == "conflict":
        return f"Keep memory {_number(proposal.keeps)} and forget {_number(proposal.replaces)}"
    if proposal.replaces:
        return f"Correct memory {_number(proposal.replaces)}"
    return f"Remember, under {proposal.category}"


def evidence_lines(proposal: Proposal) -> Iterator[str]:
    for ref, voice, quote in proposal.evidence:
        who = f"memory {_number(ref)}" if voice == "memory" else voice
        yield f'{who}: "{one_line(quote, _QUOTE_CHARS)}" [{ref}]'


def proposal_lines(proposal: Proposal) -> list[str]:
    """All of its text: nobody should accept what they were not shown."""
    quoted = (f"> {line}" for line in evidence_lines(proposal))
    parts = filter(None, [proposal.description, proposal.text, *quoted])
    return [f"{proposal.id}. {heading(proposal)}", *(indent(part, "   ") for part in parts)]


def listing(proposals: Sequence[Proposal], review: str) -> list[str]:
    """`review` is the command, as it is typed where this is read."""
    if not proposals:
        return ["No proposal is waiting."]
    lines = [line for proposal in proposals for line in (*proposal_lines(proposal), "")]
    return [*lines, f"Decide with `{review} accept N`, `edit N TEXT` or `reject N`."]


def run_lines(run: Run, review: str) -> Iterator[str]:
    if not (run.read or run.cost.calls or run.error):
        yield "Nothing is new since the last run. No model was called."
        return
    if run.proposed:
        yield from [*listing(run.proposed, review), ""]
    yield f"Messages read: {run.read:,}. Proposed: {len(run.proposed)}. Cost: {run.cost}."
    yield from (f"Dropped {count}: {reason}." for reason, count in run.dropped.items())
    if run.unread:
        why = "" if run.error else "The cap was reached. "
        yield f"{why}Messages left for the next run: {run.unread:,}."


def _number(ref: str) -> str:
    found = FACT_REF.fullmatch(ref)
    return f"#{found['id']}" if found else ref
