"""Hits for a person to read."""

from __future__ import annotations

from collections.abc import Iterator

from .hit import Hit


def hit_lines(hit: Hit) -> Iterator[str]:
    place = f"{hit.label}, message {hit.ordinal} of {hit.session}" if hit.ordinal else hit.source
    yield f"{hit.ref}  {place}, {hit.day}"
    yield from (f"    {line}" for line in hit.text.split("\n"))
    for later in hit.later:
        text = " ".join(later.text.split())
        yield f"    afterwards ({later.label or later.source}, {later.day}): {text}"
