"""Rows of text in aligned columns."""

from __future__ import annotations

from collections.abc import Iterable, Sequence


def table(rows: Iterable[Sequence[str]]) -> str:
    return "\n".join("".join(cell.ljust(16) for cell in row).rstrip() for row in rows)
