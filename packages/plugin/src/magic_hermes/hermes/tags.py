"""Take `§41§` tags out of a reply. Models copy them from the history that they are shown."""

from __future__ import annotations

import re

_TAG = re.compile(r"§\d+§ ?")
_UNFINISHED_TAG = re.compile(r"§\d{0,9}§?\Z")


def strip_tags(text: str) -> str:
    return _TAG.sub("", text) if "§" in text else text


class StreamedTags:
    """The same for a reply that arrives in pieces, which may split a tag."""

    def __init__(self) -> None:
        self._held = ""

    def feed(self, piece: str) -> str:
        text = self._held + piece
        finished = max(
            (tag.end() for tag in _TAG.finditer(text) if tag.end() < len(text)), default=0
        )
        unfinished = _UNFINISHED_TAG.search(text, finished)
        cut = unfinished.start() if unfinished else len(text)
        self._held = text[cut:]
        return strip_tags(text[:cut])

    def flush(self) -> str:
        held, self._held = self._held, ""
        return strip_tags(held)
