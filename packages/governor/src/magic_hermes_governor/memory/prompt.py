"""Word what we add to the system prompt: guidance, memories and open notes."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import tzinfo
from functools import lru_cache
from typing import NamedTuple

from ..journal.facts import Fact
from ..language.periods import day_of
from ..secrets.redaction import mask
from ..tokens import text_tokens
from ..viewer import ScopeKey

FOLDING = (
    "Old parts of this conversation are folded to save room, and nothing is lost: before you guess"
    " or ask again, find the detail with ctx_search and read it with ctx_expand."
)
_SAVING = (
    "Save what should outlast this conversation with ctx_memory{personal}. Hermes' memory tool is"
    " read by everyone on this profile: keep it for your environment and manner of working. Save a"
    " fact in one place only, and update it when it changes."
)
_PERSONAL = "; a fact about the user goes in category PERSONAL, which follows them and is private"
_MEMORY_SHARE = 0.02  # of the window
_MEMORY_TOKENS = (1_500, 6_000)
_NOTE_TOKENS = 800
_MOST_PASSED_OVER = 20  # for being too long; by then the block is full


class Block(NamedTuple):
    text: str
    shown: list[Fact]


def saving_guidance(*, has_personal: bool) -> str:
    return _SAVING.format(personal=_PERSONAL if has_personal else "")


def memory_block(newest_first: Sequence[Fact], window: int, zone: tzinfo | None) -> Block:
    least, most = _MEMORY_TOKENS
    tokens = min(max(least, int(window * _MEMORY_SHARE)), most)
    # What holds for the person in every project is not crowded out by a busy one.
    ranked = sorted(newest_first, key=lambda memory: ScopeKey(memory.holder).kind != "personal")
    return _block("saved-memories", ranked, tokens, zone)


def note_block(newest_first: Sequence[Fact]) -> Block:
    return _block("open-notes", newest_first, _NOTE_TOKENS, None)


@lru_cache(maxsize=2_048)
def fact_line(fact: Fact, zone: tzinfo | None) -> str:
    """Format a fact as one line. A memory's date tells the newer of two that disagree."""
    date = f"({day_of(fact.updated, zone)})" if fact.kind == "memory" else ""
    content = " ".join(mask(fact.content).split())
    return " ".join(filter(None, [f"#{fact.id}", fact.category, content, date]))


def _block(tag: str, ranked: Sequence[Fact], tokens: int, zone: tzinfo | None) -> Block:
    lines: dict[Fact, str] = {}
    for tried, fact in enumerate(ranked):
        if tried - len(lines) > _MOST_PASSED_OVER:
            break
        line = fact_line(fact, zone).replace(f"</{tag}", f"‹/{tag}")
        if (size := text_tokens(line)) <= tokens:
            lines[fact] = line
            tokens -= size
    body = [lines[fact] for fact in sorted(lines)]
    if hidden := len(ranked) - len(lines):
        body.append(f"({hidden} more; ctx_search finds them)")
    return Block("\n".join([f"<{tag}>", *body, f"</{tag}>"]) if body else "", sorted(lines))
