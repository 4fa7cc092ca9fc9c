"""The messages worth ranking: those with the best passages, and what was said near them."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from ..journal.index import PASSAGE_BITS
from ..journal.visibility import Visibility
from .postings import Postings

_BATCH = 150
_IS_SPOKEN = "(m.role != 'tool' AND m.fingerprint NOT LIKE 'call:%')"
_COLUMNS = f"m.id, m.ref, b.conversation, b.ordinal, {_IS_SPOKEN}"

Place = tuple[str, int]


class Candidate(NamedTuple):
    id: int
    ref: str
    conversation: str
    ordinal: int
    is_spoken: bool
    """Neither a tool's call nor its result."""
    passage: int = 0

    @property
    def rowid(self) -> int:
        return self.id << PASSAGE_BITS | self.passage

    def place(self, away: int = 0) -> Place:
        return self.conversation, self.ordinal + away


def matches(
    visibility: Visibility,
    postings: Sequence[Postings],
    skip: Collection[str],
    tool_traffic_only: bool,
) -> Iterator[Candidate]:
    """Each message once, with its best passage; best first, and among equals newest first."""
    visible, parameters = visibility.condition()
    visible += f" AND NOT {_IS_SPOKEN}" * tool_traffic_only
    ordered, seen = _best_passages(postings), set(skip)
    for start in range(0, len(ordered), _BATCH):
        rows = visibility.journal.query(
            f"SELECT {_COLUMNS}, found.value % {1 << PASSAGE_BITS} FROM json_each(?) found"
            f" CROSS JOIN branches b ON b.message = found.value >> {PASSAGE_BITS}"
            f" CROSS JOIN messages m ON m.id = b.message WHERE {visible}"
            " ORDER BY found.key, b.conversation != ?",
            [json.dumps(ordered[start : start + _BATCH]), *parameters, visibility.conversation],
        )
        for candidate in map(Candidate._make, rows):
            if candidate.ref not in seen:
                seen.add(candidate.ref)
                yield candidate


def spoken_at(
    visibility: Visibility, places: Iterable[Place], skip: Collection[str]
) -> list[Candidate]:
    ordinals = defaultdict(list)
    for conversation, ordinal in sorted(places):
        ordinals[conversation].append(ordinal)
    visible, parameters = visibility.condition()
    rows = visibility.journal.query(
        f"SELECT {_COLUMNS}, 0 FROM json_each(?) chat CROSS JOIN json_each(chat.value) at"
        " CROSS JOIN branches b ON b.conversation = chat.key AND b.ordinal = at.value"
        f" CROSS JOIN messages m ON m.id = b.message"
        f" WHERE m.indexed AND {_IS_SPOKEN} AND {visible}",
        [json.dumps(ordinals, ensure_ascii=False), *parameters],
    )
    # By ref, because forks share messages.
    return list({c.ref: c for c in map(Candidate._make, rows) if c.ref not in skip}.values())


def _best_passages(postings: Sequence[Postings]) -> list[int]:
    scores: dict[int, float] = {}
    for posting in sorted(postings, key=lambda posting: -len(posting.passages)):
        weight = posting.weight
        raised = {rowid: scores[rowid] + weight for rowid in scores.keys() & posting.passages}
        scores.update(dict.fromkeys(posting.passages, weight) | raised)
    return sorted(sorted(scores, reverse=True), key=scores.__getitem__, reverse=True)
