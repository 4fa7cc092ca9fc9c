"""The replies that laid out a plan which the user then answered.

A plan is known by its shape and by what followed it, so that the language does not matter.
"""

from __future__ import annotations

from collections.abc import Sequence

from ..fitting.overflow import stems
from ..message import Item
from ..tokens import text_tokens
from ..transcript.transcript import Transcript
from .dialogue import ASKS, SHORT_REPLY_CHARS, Utterance
from .lists import is_numbered, without_items
from .steps import Step, item_at

_MOST_WEIGHED = 200
_LEAST_SIGNS = 5
_APPROVAL_CHARS = 60


def plans_of(
    transcript: Transcript, words: Sequence[Utterance], steps: Sequence[Step], tokens: int
) -> list[tuple[Item, Utterance]]:
    """Each with its answer, oldest first. The latest is always there, whatever its size."""
    edits = [step.result.position for step in steps if step.changed]
    found = []
    for at in [at for at, said in enumerate(words) if said.follows_list][-_MOST_WEIGHED:]:
        said, turn_start = words[at], words[at - 1].ordinal if at else 0
        reply = item_at(transcript, said.ordinal - 1)
        is_report = any(turn_start < edit < said.ordinal for edit in edits)
        signs = _signs(transcript, reply.message.text, said) + (-1 if is_report else 2)
        if signs >= _LEAST_SIGNS:
            found.append((signs, said.ordinal, reply, said))
    chosen: list[tuple[Item, Utterance]] = []
    for *_, reply, said in found[-1:] + sorted(found[:-1], key=lambda each: each[:2])[::-1]:
        size = min(text_tokens(reply.message.text), tokens if chosen else tokens // 2)
        if size < tokens:
            chosen.append((reply, said))
            tokens -= size
    return sorted(chosen, key=lambda each: each[1].ordinal)


def _signs(transcript: Transcript, proposal: str, answer: Utterance) -> int:
    prose = without_items(proposal)
    is_brief = len(answer.text) <= SHORT_REPLY_CHARS and not ASKS.search(answer.text)
    names_it = stems(answer.text, least=4) & stems(f"{proposal[:80]} {prose[-160:]}", least=4)
    following = transcript.entries[answer.ordinal : answer.ordinal + 2]
    return (
        is_numbered(proposal)
        + is_brief
        + (is_brief and len(answer.text) <= _APPROVAL_CHARS)
        + bool(ASKS.search(prose[-160:]))
        + any(entry.role == "tool" for entry in following)
        + (2 if is_brief and names_it else 0)
    )
