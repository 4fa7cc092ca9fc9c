"""Decide when a checkpoint is worth its price, and keep count of tries and of what was missed."""

from __future__ import annotations

import time
from collections.abc import Iterator
from typing import Literal, NamedTuple

from ..journal.database import Journal
from ..journal.messages import IS_ATTENDED
from ..journal.state import Register, Slot, read_state
from ..language.similarity import says_nothing
from ..model import Usage
from ..providers.prices import Prices
from ..transcript.transcript import Transcript
from .prompt import CHECKPOINT_TOKENS
from .record import latest_in

Cause = Literal["fold", "idle", "end"]

FOLD_AHEAD = 0.75
"""How near a fold must be, from 0 to 1, for a checkpoint to be written ahead of it."""
DAILY_CATCH_UPS = 5

_SHARE = 0.05
_ALLOWANCE = 12_000  # a short conversation's bill could not pay for any
_PROMPT_TOKENS = 450 + CHECKPOINT_TOKENS
_IDLE_SECONDS = 240
_BACKOFF_SECONDS = (200, 6 * 3_600)  # the least outlasts a call, so that no two run at once
_MISSED_AGE = (300, 14 * 86_400)
_CATCH_UPS = "checkpoints caught up"
_ATTEMPT: Slot[list[float]] = Slot("checkpoint attempt", [0, 0])


class CheckpointAttempt(NamedTuple):
    """The latest try in a conversation. It counts as failed until it is known not to have."""

    time: float
    failures: int

    @classmethod
    def read(cls, journal: Journal, conversation: str) -> CheckpointAttempt:
        when, failures = read_state(journal, conversation, _ATTEMPT)
        return cls(when, int(failures))

    def write(self, journal: Journal, conversation: str) -> None:
        Register(journal, conversation).write(_ATTEMPT.key, self)

    @property
    def is_backing_off(self) -> bool:
        least, most = _BACKOFF_SECONDS
        pause = min(least * (2 ** min(self.failures, 20) - 1), most)
        return self.time <= time.time() < self.time + pause


def idle_seconds(prices: Prices) -> float:
    """Return how long after a request a conversation is idle, with its cache still warm."""
    return min(_IDLE_SECONDS, 0.8 * prices.lifetime)


def expected_cost(request_tokens: int, prices: Prices) -> float:
    return request_tokens * prices.read + _PROMPT_TOKENS + CHECKPOINT_TOKENS * prices.output


def is_affordable(cause: Cause, cost: float, spent: float, bill: float) -> bool:
    """Tell whether checkpoints stay within their share of the bill, with room for the last one.

    `spent` is what they have cost so far, and `bill` what the conversation's requests have.
    """
    return cause == "end" or spent + cost <= _ALLOWANCE or spent + 2 * cost <= _SHARE * bill


def is_due(
    journal: Journal, conversation: str, cause: Cause, request_tokens: int, prices: Prices
) -> bool:
    """Tell whether the conversation may have a checkpoint now, by its failures and its bill."""
    if CheckpointAttempt.read(journal, conversation).is_backing_off:
        return False
    count = "total(json_extract(body, '$.{}'))".format
    events = "FROM events WHERE conversation = ? AND kind ="
    [(tokens, cached, output)] = journal.query(
        f"SELECT {count('tokens')}, {count('cached')}, {count('output')} {events} 'request'",
        [conversation],
    )
    bill = prices.of(Usage(tokens, cached, tokens - cached, output))
    [(plain, read, written, output)] = journal.query(
        f"SELECT {', '.join(map(count, ('input', 'cache_read', 'cache_write', 'output')))}"
        f" {events} 'background' AND json_extract(body, '$.task') = 'checkpoint'",
        [conversation],
    )
    spent = prices.of(Usage(plain + read + written, read, written, output))
    return is_affordable(cause, expected_cost(request_tokens, prices), spent, bill)


def newest_message(journal: Journal) -> int:
    """Return a number that changes whenever any conversation of the profile takes a step."""
    return int(journal.query("SELECT coalesce(max(id), 0) FROM messages")[0][0])


def has_new_work(transcript: Transcript, covered: int) -> bool:
    """Tell whether more than greetings and thanks has followed this ordinal."""
    return any(
        entry.role == "tool" or not says_nothing(transcript.own_words(entry))
        for entry in transcript.entries[covered:]
    )


def is_behind(journal: Journal, conversation: str) -> bool:
    """Tell whether a conversation has work that its latest checkpoint does not cover."""
    transcript = Transcript(journal, conversation)
    return has_new_work(transcript, latest_in(journal, transcript.entries)[0])


def missed(journal: Journal, model: str) -> Iterator[str]:
    """Yield the quiet conversations whose last message has no checkpoint, latest first.

    Only those that were held with this model count. That leaves out imported history, and sends
    no conversation to a provider that has not seen it.
    """
    least, most = _MISSED_AGE
    rows = journal.query(
        "SELECT c.id FROM conversations c CROSS JOIN branches b ON b.conversation = c.id"
        " AND ordinal = (SELECT max(ordinal) FROM branches WHERE conversation = c.id)"
        " CROSS JOIN messages m ON m.id = b.message"
        f" WHERE c.updated > ?1 AND m.created BETWEEN ?1 AND ?2 AND {IS_ATTENDED}"
        " AND m.ref NOT IN (SELECT ref FROM checkpoints)"
        " AND c.id NOT IN (SELECT conversation FROM hosted WHERE deleted)"
        " AND ?3 = (SELECT json_extract(value, '$.model') FROM state"
        " WHERE conversation = c.id AND name = 'budget') ORDER BY m.created DESC",
        [time.time() - most, time.time() - least, model],
    )
    return (name for (name,) in rows if not CheckpointAttempt.read(journal, name).is_backing_off)


def take_catch_up(journal: Journal) -> bool:
    """Count one more against the profile's daily cap, or return False if that is reached."""
    register, now = Register(journal, _CATCH_UPS), time.time()
    with journal.transaction():
        today = [when for when in register.read().get("times", []) if 0 <= now - when < 86_400]
        if len(today) >= DAILY_CATCH_UPS:
            return False
        register.write("times", [*today, now])
    return True
