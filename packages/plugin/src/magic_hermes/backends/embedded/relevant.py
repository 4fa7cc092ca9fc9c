"""What in memory and in earlier conversations bears on a message. Most often, nothing does."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from magic_hermes_governor.journal.index import UNSPACED
from magic_hermes_governor.journal.records import unpack
from magic_hermes_governor.recall.english import FILLER
from magic_hermes_governor.recall.query import words
from magic_hermes_governor.recall.reach import Reach
from magic_hermes_governor.recall.search import RELEVANT, Hit, search
from magic_hermes_governor.redaction import mask

MAX_HINTS = 3
_MAX_MEMORIES = 2
_LEAST_WORDS = 3
_WORDS_SEARCHED = 16
_SCANNED_CHARS = 2_000
_CANDIDATES = 6
_HINT_CHARS = 280
_WORD = re.compile(f"[{UNSPACED}]{{1,2}}|[^\\s{UNSPACED}]+")
_SMALL_TALK = frozenset(
    """ahead alright awesome bye carry continue cool else fine go going good got great hello hey hi
    keep know let lets like look looks lot morning need next nice no not now ok okay one perfect
    please proceed really recall remember remind right sorry sounds sure tell thank thanks thing
    think try want well yeah yes""".split()  # noqa: SIM905
)


class Hint(NamedTuple):
    ref: str
    source: str
    text: str
    relevance: float


class _Elsewhere(Reach):
    """What people and the model said in other conversations. Tool traffic is nobody's word."""

    def condition(self) -> tuple[str, list[object]]:
        visible, parameters = super().condition()
        return (
            f"{visible} AND m.role != 'tool' AND m.fingerprint NOT LIKE 'call:%' AND NOT EXISTS"
            " (SELECT 1 FROM branches own WHERE own.message = m.id AND own.conversation = ?)",
            [*parameters, self.conversation],
        )


def relevant_to(message: str, reach: Reach, in_view: Collection[str]) -> list[Hint]:
    """Memories first. `in_view` has the refs that the model is being shown already."""
    if not (query := _telling_words(message)):
        return []
    elsewhere = _Elsewhere(reach.journal, reach.scope, reach.conversation, reach.owner)
    hits = search(reach, query, limit=_CANDIDATES + len(in_view), sources=("memory",))
    memories = [hit for hit in hits if hit.relevance >= RELEVANT and hit.ref not in in_view]
    hints = [_hint(hit, "memory") for hit in memories[:_MAX_MEMORIES]]
    if _has_earlier_conversations(reach):
        hints += [hint for hint in _said(elsewhere, query, message) if hint.ref not in in_view]
    return list({hint.text: hint for hint in reversed(hints)}.values())[::-1][:MAX_HINTS]


def _telling_words(message: str) -> str:
    if len(list(islice(_WORD.finditer(message), _LEAST_WORDS))) < _LEAST_WORDS:
        return ""
    if len(message) > _SCANNED_CHARS:  # the request comes before or after a long paste
        message = f"{message[: _SCANNED_CHARS // 2]} {message[-_SCANNED_CHARS // 2 :]}"
    telling = [w for w in message.split() if set(words(w).split()) - FILLER - _SMALL_TALK]
    if len(telling) > _WORDS_SEARCHED:
        telling = telling[: _WORDS_SEARCHED // 2] + telling[-_WORDS_SEARCHED // 2 :]
    return " ".join(telling)


def _has_earlier_conversations(reach: Reach) -> bool:
    sql = "SELECT 1 FROM conversations WHERE id != ? AND owner = ? LIMIT 1"
    return bool(reach.journal.query(sql, [reach.conversation, reach.owner]))


def _said(reach: Reach, query: str, message: str) -> Iterator[Hint]:
    known = set(words(message[:_SCANNED_CHARS]).split()) | FILLER | _SMALL_TALK
    for hit in search(reach, query, limit=_CANDIDATES, sources=("message",)):
        if hit.relevance < RELEVANT:
            continue
        if hit.role == "user" and hit.text.rstrip().endswith(("?", "？")):
            hit = _answered(reach, hit)
        if set(words(hit.text).split()) - known:  # else it only says the same again
            yield _hint(hit, f"{hit.role}, {_day(reach, hit.ref)}")


def _answered(reach: Reach, question: Hit) -> Hit:
    """The question was asked before; what helps is the reply that it got."""
    visible, parameters = reach.condition()
    rows = reach.journal.query(
        "SELECT ref, role, body FROM branches b JOIN messages m ON m.id = b.message"
        f" WHERE b.conversation = ? AND b.ordinal > ? AND {visible} ORDER BY b.ordinal LIMIT 1",
        [question.session, question.ordinal, *parameters],
    )
    for ref, role, body in rows:
        if role == "assistant":
            asked, reply = _excerpt(question.text, _HINT_CHARS // 3), unpack(body).text
            return replace(question, ref=ref, role=role, text=f"(asked: {asked}) {reply}")
    return question


def _day(reach: Reach, ref: str) -> str:
    sql = "SELECT date(created, 'unixepoch', 'localtime') FROM messages WHERE ref = ?"
    return "".join(day for (day,) in reach.journal.query(sql, [ref]))


def _hint(hit: Hit, source: str) -> Hint:
    return Hint(hit.ref, source, _excerpt(hit.text, _HINT_CHARS), round(hit.relevance, 2))


def _excerpt(text: str, chars: int) -> str:
    # Masked before it is cut: half a key is no longer recognisable.
    line = " ".join(mask(text[: _SCANNED_CHARS * 4]).split())
    line = re.sub(r"<(?=/?\s*recalled)", "‹", line, flags=re.IGNORECASE)
    return line if len(line) <= chars else f"{line[:chars]}…"
