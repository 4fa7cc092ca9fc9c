"""What the embedded backend adds to the system prompt: how to recall, memories, open notes."""

from __future__ import annotations

import re

from ..journal.facts import Fact
from ..tokens import text_tokens

MEMORIES, NOTES = "saved-memories", "open-notes"

_GUIDANCE = (
    "Old parts of this conversation are folded to save room, and nothing is lost: before you guess"
    " or ask again, find the detail with ctx_search and read it with ctx_expand. Save what should"
    " outlast this conversation with ctx_memory."
)
_MEMORY_SHARE = 0.02  # of the window
_MEMORY_TOKENS = (1_500, 6_000)
_NOTE_TOKENS = 800


def system_addition(
    memories: list[Fact], notes: list[Fact], window: int, *, has_tools: bool
) -> str:
    least, most = _MEMORY_TOKENS
    tokens = min(max(least, int(window * _MEMORY_SHARE)), most)
    parts = [
        _GUIDANCE if has_tools else "",
        _block(MEMORIES, memories, tokens),
        _block(NOTES, notes, _NOTE_TOKENS),
    ]
    return "\n\n".join(filter(None, parts))


def lines_in(addition: str, tag: str) -> list[str]:
    block = re.search(f"^<{tag}>\n(.*?)\n</{tag}>$", addition, re.DOTALL | re.MULTILINE)
    return block[1].split("\n") if block else []


def memory_ids_in(addition: str) -> set[int]:
    lines = lines_in(addition, MEMORIES)
    return {int(line[1:].partition(" ")[0]) for line in lines if line.startswith("#")}


def _block(tag: str, newest_first: list[Fact], tokens: int) -> str:
    lines = {}
    for fact in newest_first:
        content = " ".join(fact.content.split()).replace(f"</{tag}", f"‹/{tag}")
        line = " ".join(filter(None, [f"#{fact.id}", fact.category, content]))
        if text_tokens(line) <= tokens:
            lines[fact.id] = line
            tokens -= text_tokens(line)
    shown = [lines[fact_id] for fact_id in sorted(lines)]
    if hidden := len(newest_first) - len(lines):
        shown.append(f"({hidden} more; ctx_search finds them)")
    return "\n".join([f"<{tag}>", *shown, f"</{tag}>"]) if shown else ""
