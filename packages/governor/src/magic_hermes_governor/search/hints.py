"""What in memory and in earlier conversations bears on a message. Most often, nothing does.

This runs at every turn and nobody asked for it, so it is stricter than a search and skips the
costly ranking: a hint must itself hold most of what is rare in the message.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from ..journal.facts import Fact, Facts
from ..journal.index import UNSPACED
from ..journal.tables import read_message
from ..journal.visibility import Visibility
from ..redaction import mask
from ..text import one_line
from .candidates import Candidate, matches
from .english import FILLER
from .excerpt import Excerpts
from .postings import Postings, read_postings
from .query import Query, words

_MOST_HINTS = 3
_MOST_MEMORIES = 2
_LEAST_WORDS = 3
_LEAST_SHARE = 0.65
_LEAST_RARITY = 0.7
_ENOUGH_RARITY = 3.0  # three rare words in common are no accident, however long the message
_WORDS_SEARCHED = 16
_SCANNED_CHARS = 2_000
_CANDIDATES = 8
_FACTS_PER_WORD = 200
_HINT_CHARS = 280
_WORD = re.compile(f"[{UNSPACED}]{{1,2}}|[^\\s{UNSPACED}]+")
_IDLE_WORDS = FILLER | frozenset(
    """ahead alright awesome bit bye carry continue cool different else explain find fine give go
    going good got great hello help hey hi keep know let lets like look looks lot make morning need
    next nice no not now ok okay one perfect please proceed really recall remember remind right same
    show something sorry sounds sure tell thank thanks thing think today try use want well yeah
    yes""".split()  # noqa: SIM905
)


class Hint(NamedTuple):
    ref: str
    source: str
    text: str
    shared: str
    """The words of the message that brought it up."""


class _Elsewhere(Visibility):
    """What people and the model said in other conversations. Tool traffic is nobody's word."""

    def condition(self) -> tuple[str, list[object]]:
        visible, parameters = super().condition()
        return (
            f"{visible} AND m.role != 'tool' AND m.fingerprint NOT LIKE 'call:%' AND NOT EXISTS"
            " (SELECT 1 FROM branches own WHERE own.message = m.id AND own.conversation = ?)",
            [*parameters, self.conversation],
        )


def relevant_to(message: str, visibility: Visibility, in_view: Collection[str]) -> list[Hint]:
    """Memories first. `in_view` has the refs that the model is being shown already."""
    query = Query(_telling_words(message))
    memories = Facts(visibility.journal, "memory", visibility.scope)
    has_memories = any(memory.ref not in in_view for memory in memories.active())
    if not query.phrases or not (has_memories or _has_other_conversations(visibility)):
        return []
    postings = [
        posting for posting in read_postings(visibility, query) if posting.term.kind == "word"
    ]
    remembered = _remembered(memories, postings) if has_memories else []
    hints = [hint for hint in remembered if hint.ref not in in_view][:_MOST_MEMORIES]
    elsewhere = _Elsewhere(
        visibility.journal, visibility.scope, visibility.conversation, visibility.owner
    )
    for hint in _said(elsewhere, query, postings):
        if len(hints) == _MOST_HINTS:
            break
        if hint.ref not in in_view and all(hint.text != other.text for other in hints):
            hints.append(hint)
    return hints


def _telling_words(message: str) -> str:
    if len(list(islice(_WORD.finditer(message), _LEAST_WORDS))) < _LEAST_WORDS:
        return ""
    if len(message) > _SCANNED_CHARS:  # the request comes before or after a long paste
        message = f"{message[: _SCANNED_CHARS // 2]} {message[-_SCANNED_CHARS // 2 :]}"
    telling = [w for w in mask(message).split() if set(words(w).split()) - _IDLE_WORDS]
    if len(telling) > _WORDS_SEARCHED:
        telling = telling[: _WORDS_SEARCHED // 2] + telling[-_WORDS_SEARCHED // 2 :]
    return " ".join(telling)


def _has_other_conversations(visibility: Visibility) -> bool:
    sql = "SELECT 1 FROM conversations WHERE id != ? AND owner = ? LIMIT 1"
    return bool(visibility.journal.query(sql, [visibility.conversation, visibility.owner]))


def _rarity(postings: Collection[Postings]) -> float:
    return sum(posting.rarity for posting in postings)


def _needed(postings: Sequence[Postings]) -> float:
    """How much rarity a hint must have in common with the message."""
    return max(_LEAST_SHARE * min(_rarity(postings), _ENOUGH_RARITY), _LEAST_RARITY)


def _remembered(memories: Facts, postings: Sequence[Postings]) -> list[Hint]:
    held: dict[Fact, list[Postings]] = defaultdict(list)
    for posting in postings:
        for memory in memories.matching(posting.term.expression, _FACTS_PER_WORD):
            held[memory].append(posting)
    needed = _needed(postings)
    return [
        _hint(memory.ref, "memory", memory.content, held[memory])
        for memory in sorted(held, key=lambda memory: -_rarity(held[memory]))
        if _rarity(held[memory]) >= needed
    ]


def _said(visibility: Visibility, query: Query, postings: Sequence[Postings]) -> Iterator[Hint]:
    rarities: dict[int, float] = defaultdict(float)
    for posting in postings:
        for passage in posting.passages:
            rarities[passage] += posting.rarity
    needed = _needed(postings)
    enough = {passage for passage, rarity in rarities.items() if rarity >= needed}
    narrowed = [posting._replace(passages=posting.passages & enough) for posting in postings]
    for found in islice(matches(visibility, narrowed, (), False), _CANDIDATES):
        message = read_message(visibility.journal, found.ref)
        ref, role, text = found.ref, message.role, Excerpts(postings).of(message, found.passage)[0]
        if role == "user" and _is_question(text) and (reply := _reply_to(visibility, found)):
            answer = read_message(visibility.journal, reply).text
            ref, role, text = reply, "assistant", f"(asked: {_line(text, 90)}) {answer}"
        elif _IDLE_WORDS.union(query.words).issuperset(words(text).split()):
            continue  # it only says the same again
        held = [posting for posting in postings if found.rowid in posting.passages]
        yield _hint(ref, f"{role}, {_day(visibility, ref)}", text, held)


def _is_question(text: str) -> bool:
    """One that tells nothing itself, so that what helps is the reply that it got."""
    return re.fullmatch(r"(?:[^.!?。！？]|\.\S)*[?？]\s*", text) is not None


def _reply_to(visibility: Visibility, question: Candidate) -> str | None:
    visible, parameters = visibility.condition()
    following = visibility.journal.query(
        "SELECT ref, role FROM branches b JOIN messages m ON m.id = b.message"
        f" WHERE b.conversation = ? AND b.ordinal > ? AND {visible} ORDER BY b.ordinal LIMIT 1",
        [question.conversation, question.ordinal, *parameters],
    )
    return next((ref for ref, role in following if role == "assistant"), None)


def _day(visibility: Visibility, ref: str) -> str:
    sql = "SELECT date(created, 'unixepoch', 'localtime') FROM messages WHERE ref = ?"
    return "".join(day for (day,) in visibility.journal.query(sql, [ref]))


def _hint(ref: str, source: str, text: str, held: Sequence[Postings]) -> Hint:
    shared = ", ".join(posting.term.phrase for posting in held)
    return Hint(ref, source, _line(text, _HINT_CHARS), shared)


def _line(text: str, chars: int) -> str:
    masked = mask(text[: _SCANNED_CHARS * 4])
    return one_line(re.sub(r"<(?=/?\s*recalled)", "‹", masked, flags=re.IGNORECASE), chars)
