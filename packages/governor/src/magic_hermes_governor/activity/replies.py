"""The reply with which the assistant closed each turn, and how to shorten them to a budget."""

from __future__ import annotations

from bisect import bisect
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..attribution.spans import Author
from ..journal.records import names_a_call
from ..text import both_ends
from ..tokens import chars_within, largest_within, text_tokens
from ..transcript.transcript import Transcript
from .dialogue import Utterance
from .steps import Step

_MOST_READ = 300
_LINE_OVERHEAD = 6  # tokens, as are the next two
_LEAST_SHARE, _MOST_SHARE = 45, 150
_SHORT_ANSWER_CHARS = 200
_HEAVY = 6


class Reply(NamedTuple):
    ordinal: int
    ref: str
    text: str
    weight: int = 1
    """How many shares of the budget it may take."""


def closing_replies(
    transcript: Transcript, words: Sequence[Utterance], steps: Iterable[Step], through: int
) -> list[Reply]:
    """Read the latest replies that ended a turn, oldest first.

    One weighs more if its turn changed no file and got a short answer. The reply is then the only
    record of that turn, and the answer means little without it.
    """
    entries = transcript.entries
    prompts = [said.ordinal for said in words]
    editing_turns = {bisect(prompts, step.result.position) for step in steps if step.changed}
    short = {said.ordinal for said in words if len(said.text) <= _SHORT_ANSWER_CHARS}
    replies: list[Reply] = []
    for ordinal in range(through, 0, -1):
        entry = entries[ordinal - 1]
        is_last = ordinal == len(entries) or entries[ordinal].role == "user"
        if entry.role != "assistant" or not is_last or names_a_call(entry.fingerprint):
            continue
        text = transcript.read(entry).text
        own = " ".join(span.of(text) for span in entry.spans if span.author is Author.ASSISTANT)
        if own.strip():
            is_heavy = ordinal + 1 in short and bisect(prompts, ordinal) not in editing_turns
            replies.append(
                Reply(ordinal, entry.ref, " ".join(own.split()), _HEAVY if is_heavy else 1)
            )
        if len(replies) == _MOST_READ:
            break
    return replies[::-1]


def fit_replies(replies: Sequence[Reply], tokens: int) -> list[Reply]:
    """Shorten replies to their two ends until all fit. If they are too many, the oldest go."""
    latest = {reply.text: reply for reply in replies}
    sizes = {reply: text_tokens(reply.text) for reply in sorted(latest.values())}

    def size(reply: Reply, share: int) -> int:
        return min(sizes[reply], max(share * reply.weight, _LEAST_SHARE))

    def total(kept: Iterable[Reply], share: int) -> int:
        return sum(size(reply, share) + _LINE_OVERHEAD for reply in kept)

    every = list(sizes)
    count = largest_within(len(every), lambda n: total(every[len(every) - n :], 0), tokens)
    kept = every[len(every) - count :]
    share = largest_within(_MOST_SHARE, lambda n: total(kept, n), tokens)
    return [
        reply._replace(text=both_ends(reply.text, chars_within(reply.text, size(reply, share))))
        if size(reply, share) < sizes[reply]
        else reply
        for reply in kept
    ]
