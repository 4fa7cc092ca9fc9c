"""Rows of text in aligned columns."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import zip_longest


def table(rows: Iterable[Sequence[str]]) -> str:
    rows = list(rows)
    widths = [max(map(len, column)) for column in zip_longest(*rows, fillvalue="")]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
