"""The hints that upstream's automatic search adds to a prompt.

They are undated fragments. One of a summarised message may have been corrected or forgotten since,
so it is left out: our own hints bring such a message with what was said afterwards.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable

_HINT = re.compile(r"<ctx-search-hint>.*?</ctx-search-hint>", re.DOTALL)
_FRAGMENT = re.compile(r"^- (.*)\n?", re.MULTILINE)
_COMMIT = re.compile(r"commit [0-9a-f]+ ")
_WORD = re.compile(r"\w+")


def with_hints_changed(text: str, change: Callable[[str], str]) -> str:
    return _HINT.sub(lambda hint: change(hint[0]), text)


def current_part(hint: str, memories: Iterable[str]) -> str:
    """Keep only the hint's fragments of commits and of these memories, or return nothing."""
    texts = [memory.casefold() for memory in memories]

    def is_current(fragment: str) -> bool:
        words = _WORD.findall(fragment.casefold())  # upstream drops words, and cuts off the end
        is_remembered = any(all(word in text for word in words) for text in texts)
        return is_remembered or _COMMIT.match(fragment) is not None

    kept = _FRAGMENT.sub(lambda line: line[0] if is_current(line[1]) else "", hint)
    return kept if _FRAGMENT.search(kept) else ""
