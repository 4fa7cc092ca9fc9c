"""Compare the scores of engines on one recording or on many, as JSON rows and as a table."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import fmean, geometric_mean
from typing import Any

from ..providers.prices import BILL_PARTS
from .score import Score

Json = dict[str, Any]

_IN_VIEW = {
    "needs_in_view": "Needs in view",
    "lines_in_view": "Lines",
    "names_in_view": "Names",
    "names_in_view_without_list": "Unlisted",
    "words_in_view": "User's words",
}
_LEGEND = (
    "Cost is in input tokens at the full price, with cache writes, reads, output and re-reads.",
    "Lines are those that an edit replaced. Unlisted is Names without the digest's list of them.",
)


def rows_of(window: int, scores: Sequence[tuple[str, int | None, Score]]) -> list[Json]:
    """Describe each engine, target and score. The first is the baseline of `cost_ratio`."""
    return [
        {
            "window": window,
            "engine": engine,
            "target": target,
            "cost": score.bill.total,
            "cost_ratio": round(score.bill.total / scores[0][2].bill.total, 4),
            "cost_parts": {part: score.bill.parts[part] for part in BILL_PARTS},
            "folds": score.folds,
            "largest_request": score.largest_request,
            "needs_in_view": round(score.needs.share, 3),
            "lines_in_view": round(score.lines.share, 3),
            "names_in_view": round(score.names.share, 3),
            "names_in_view_without_list": round(score.names_without_list.share, 3),
            "words_in_view": round(score.words.share, 3),
        }
        for engine, target, score in scores
    ]


def summarise(rows: Sequence[Json]) -> list[Json]:
    """Reduce the rows of many recordings to the mean and the worst of each engine."""
    groups = defaultdict(list)
    for row in rows:
        groups[row["window"], row["engine"], row["target"]].append(row)
    return [
        {
            "window": window,
            "engine": engine,
            "target": target,
            "sessions": len(group),
            "cost_ratio": round(geometric_mean(row["cost_ratio"] for row in group), 3),
            "worst_cost_ratio": max(row["cost_ratio"] for row in group),
            "cost_parts": dict(sum((Counter(row["cost_parts"]) for row in group), Counter())),
            "folds": sum(row["folds"] for row in group),
            **{name: round(fmean(row[name] for row in group), 3) for name in _IN_VIEW},
            "worst_needs_in_view": min(row["needs_in_view"] for row in group),
        }
        for (window, engine, target), group in groups.items()
    ]


def describe_runs(rows: Sequence[Json]) -> list[str]:
    costs = [f"{row['cost']:,} ({row['cost_ratio']:.2f}x)" for row in rows]
    return [*_table(rows, {"Cost": costs}), *_LEGEND]


def describe_summary(rows: Sequence[Json]) -> list[str]:
    columns = {
        "Cost": [f"{row['cost_ratio']:.2f}x" for row in rows],
        "Worst cost": [f"{row['worst_cost_ratio']:.2f}x" for row in rows],
        "Worst view": [f"{row['worst_needs_in_view']:.1%}" for row in rows],
    }
    means = "Cost is the geometric mean of the sessions' bills, against the first engine's."
    return [*_table(rows, columns), means, _LEGEND[1]]


def _table(rows: Sequence[Json], costs: dict[str, list[str]]) -> list[str]:
    columns = {
        "Window": [f"{row['window']:,}" for row in rows],
        "Engine": [row["engine"] for row in rows],
        "Target": [f"{row['target']:,}" if row["target"] else "default" for row in rows],
        **costs,
        "Folds": [str(row["folds"]) for row in rows],
        **{title: [f"{row[name]:.1%}" for row in rows] for name, title in _IN_VIEW.items()},
    }
    padded = []
    for title, cells in columns.items():
        width = max(map(len, [title, *cells]))
        padded.append([cell.ljust(width) for cell in (title, *cells)])
    return ["  ".join(line).rstrip() for line in zip(*padded, strict=True)]
