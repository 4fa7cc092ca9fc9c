"""Find messages, notes and memories, and show the lines that matched."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from ..journal.facts import Fact, Facts, Kind
from ..journal.records import unpack
from ..journal.visibility import Visibility
from .excerpt import Excerpts
from .postings import Postings, read_postings
from .query import Query
from .ranking import Ranking

SOURCES = ("memory", "note", "message")

_ENOUGH_RARITY = 3.0  # three rare words in common are no accident, however long the query
_FACTS_PER_TERM = 200


@dataclass(frozen=True)
class Hit:
    source: str
    text: str
    ref: str
    session: str = ""
    ordinal: int = 0
    role: str = ""
    page: int = 1
    """The page of the ref's expansion on which the match is."""
    relevance: float = 0.0
    """From 0 to 1: how much of the query it holds itself, rare words counting most.

    Below about 0.6, it is not worth showing to someone who did not ask.
    """


def search(
    visibility: Visibility,
    text: str,
    *,
    limit: int = 10,
    sources: Collection[str] = SOURCES,
    skip: Collection[str] = (),
    tool_traffic_only: bool = False,
) -> list[Hit]:
    """Best first; what someone chose to write down comes ahead of what was merely said."""
    query = Query(text)
    if not query.phrases or limit < 1:
        return []
    postings = read_postings(visibility, query)
    messages = []
    if "message" in sources:
        messages = list(_messages(visibility, query, postings, limit, skip, tool_traffic_only))
    facts = sorted(_facts(visibility, postings, sources), key=lambda hit: -hit.relevance)
    room_for_facts = max(limit - len(messages), limit // 3, 1)
    return (facts[:room_for_facts] + messages)[:limit]


def _facts(
    visibility: Visibility, postings: Sequence[Postings], sources: Collection[str]
) -> Iterator[Hit]:
    holders: dict[Kind, str] = {"memory": visibility.scope, "note": visibility.conversation}
    held: dict[Fact, set[int]] = defaultdict(set)
    for facts in (
        Facts(visibility.journal, kind, holders[kind]) for kind in holders if kind in sources
    ):
        for at, posting in enumerate(postings):
            for fact in facts.matching(posting.term.expression, _FACTS_PER_TERM):
                held[fact].add(at)
    for fact, terms in held.items():
        session = visibility.conversation if fact.kind == "note" else ""
        yield Hit(fact.kind, fact.content, fact.ref, session, relevance=_relevance(postings, terms))


def _messages(
    visibility: Visibility,
    query: Query,
    postings: Sequence[Postings],
    limit: int,
    skip: Collection[str],
    tool_traffic_only: bool,
) -> Iterator[Hit]:
    excerpts = Excerpts(postings)
    for found, _, held in Ranking(visibility, query, postings).best(limit, skip, tool_traffic_only):
        for (body,) in visibility.journal.query(
            "SELECT body FROM messages WHERE id = ?", [found.id]
        ):
            message = unpack(body)
            lines, page = excerpts.of(message, found.passage)
            if lines:
                where = (found.ref, found.conversation, found.ordinal, message.role, page)
                yield Hit("message", lines, *where, _relevance(postings, held))


def _relevance(postings: Sequence[Postings], held: Collection[int]) -> float:
    rarities = {at: p.rarity for at, p in enumerate(postings) if p.term.kind == "word"}
    found = sum(rarities.get(at, 0) for at in held)
    return min(found / min(sum(rarities.values()), _ENOUGH_RARITY), 1.0)
