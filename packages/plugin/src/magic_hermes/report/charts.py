"""The two charts, as SVG: each request by part against the window, and its share from cache."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator, Sequence

from .data import FoldRow, RequestRow
from .markup import Html, tag

PARTS = {
    "tools": "Tool definitions",
    "system": "System prompt",
    "summary": "Summaries",
    "messages": "Messages",
    "output": "Tool output",
}
_WIDTH, _LEFT, _RIGHT, _TOP = 960, 44, 8, 30
_SIZE_HEIGHT, _CACHE_HEIGHT = 230, 56
_MAX_COLUMNS = 300
_MIN_COLUMNS = 24
_MARKER_ROOM = 20
_FAR_BELOW_WINDOW = 0.2


class Columns:
    """A column for each request. In a long conversation, one stands for several."""

    def __init__(self, requests: Sequence[RequestRow]) -> None:
        self.span = math.ceil(len(requests) / _MAX_COLUMNS)
        self.groups = [requests[at : at + self.span] for at in range(0, len(requests), self.span)]
        self.step = (_WIDTH - _LEFT - _RIGHT) / max(len(self.groups), _MIN_COLUMNS)
        self.width = self.step - min(self.step * 0.16, 3)

    def x(self, column: int) -> float:
        return _LEFT + column * self.step

    def name(self, column: int) -> str:
        first, count = column * self.span + 1, len(self.groups[column])
        numbers = (
            f"Request {first:,}" if count == 1 else f"Requests {first:,}–{first + count - 1:,}"
        )
        return f"{numbers}, {clock(self.groups[column][0].created)}"


def size_chart(columns: Columns, folds: Sequence[FoldRow]) -> Html:
    largest = [max(group, key=lambda request: request.tokens) for group in columns.groups]
    peak, window = max(r.tokens for r in largest), max(r.window for r in largest)
    # Against a window far above them, the parts could not be told apart.
    ceiling = max(peak * 1.25 if peak < window * _FAR_BELOW_WINDOW else window, peak, 1)
    scale = _SIZE_HEIGHT / ceiling
    return tag(
        "svg",
        *_grid([(n * scale, _short(n)) for n in _ticks(ceiling)], _TOP + _SIZE_HEIGHT),
        *(_stack(columns, at, request, scale) for at, request in enumerate(largest)),
        *_window(columns, largest, ceiling),
        *_fold_markers(columns, folds),
        viewBox=f"0 0 {_WIDTH} {_TOP + _SIZE_HEIGHT + 6}",
        role="img",
        aria_label=f"Request sizes. The largest is {peak:,} tokens, in a window of {window:,}.",
        id="sizes",
    )


def cache_chart(columns: Columns) -> Html:
    floor = 8 + _CACHE_HEIGHT
    bars = []
    for at, group in enumerate(columns.groups):
        share = cache_share(group)
        place = {"x": columns.x(at), "width": columns.width}
        height = _CACHE_HEIGHT * share
        bars.append(
            tag(
                "g",
                tag("title", f"{columns.name(at)}: {share:.0%} from cache"),
                tag("rect", **place, y=8, height=_CACHE_HEIGHT, class_="hover-area"),
                tag("rect", **place, y=floor - height, height=height, class_="cached"),
            )
        )
    return tag(
        "svg",
        *_grid([(0, "0"), (_CACHE_HEIGHT, "100%")], floor),
        *bars,
        *_time_labels(columns, floor + 18),
        viewBox=f"0 0 {_WIDTH} {floor + 24}",
        role="img",
        aria_label="The share of each request that the provider read from its cache.",
        id="cache",
    )


def cache_share(requests: Sequence[RequestRow]) -> float:
    cached = sum(min(request.cached, request.tokens) for request in requests)
    return cached / max(sum(request.tokens for request in requests), 1)


def clock(seconds: float) -> str:
    return time.strftime("%d %b %Y, %H:%M", time.localtime(seconds)).lstrip("0")


def _stack(columns: Columns, column: int, request: RequestRow, scale: float) -> Html:
    y, shapes = float(_TOP + _SIZE_HEIGHT), []
    lines = [f"{columns.name(column)}: {request.tokens:,} tokens"]
    for part, label in PARTS.items():
        if tokens := request.parts.get(part, 0):
            y -= tokens * scale
            size = {"width": columns.width, "height": tokens * scale}
            shapes.append(tag("rect", x=columns.x(column), y=y, **size, class_=part))
            lines.append(f"{label}: {tokens:,}")
    return tag("g", tag("title", "\n".join(lines)), *shapes, class_="request")


def _window(columns: Columns, requests: Sequence[RequestRow], ceiling: float) -> Iterator[Html]:
    """Draw the window as a stepped line, since it changes with the model."""
    heights = [_TOP + _SIZE_HEIGHT * (1 - min(r.window / ceiling, 1)) for r in requests]
    steps = "".join(f"H{columns.x(at):.1f}V{y:.1f}" for at, y in enumerate(heights))
    yield tag("path", d=f"M{_LEFT} {heights[0]:.1f}{steps}H{_WIDTH - _RIGHT}", class_="window")
    label = f"window {requests[-1].window:,}"
    if requests[-1].window > ceiling:
        label += ", off the scale ↑"
    yield tag("text", label, x=_WIDTH - _RIGHT, y=heights[-1] + 15, class_="window-label")


def _fold_markers(columns: Columns, folds: Sequence[FoldRow]) -> Iterator[Html]:
    labelled_at = -math.inf
    for number, fold in enumerate(folds, 1):
        column = min(fold.request // columns.span, len(columns.groups))
        x = min(columns.x(column) - (columns.step - columns.width) / 2, _WIDTH - 10.0)
        shapes = [tag("title", f"Fold {number}: {fold.receipt['cause']}")]
        if has_room := x - labelled_at >= _MARKER_ROOM:
            labelled_at = x
            shapes += [tag("circle", cx=x, cy=11, r=9), tag("text", str(number), x=x, y=14.5)]
        bottom = _TOP + _SIZE_HEIGHT * has_room
        shapes.append(tag("line", x1=x, x2=x, y1=20, y2=bottom))
        yield tag("a", *shapes, href=f"#fold-{number}", class_="fold")


def _grid(levels: Sequence[tuple[float, str]], floor: float) -> Iterator[Html]:
    for height, label in levels:
        y = float(floor - height)
        yield tag("line", x1=_LEFT, x2=_WIDTH - _RIGHT, y1=y, y2=y, class_="grid")
        yield tag("text", label, x=_LEFT - 8, y=y + 4, class_="level")


def _time_labels(columns: Columns, y: float) -> Iterator[Html]:
    yield tag("text", columns.name(0), x=_LEFT, y=y)
    if len(columns.groups) >= _MIN_COLUMNS:
        last = columns.name(len(columns.groups) - 1)
        yield tag("text", last, x=_WIDTH - _RIGHT, y=y, class_="level")


def _ticks(ceiling: float) -> range:
    magnitude = 10 ** max(math.floor(math.log10(ceiling / 5)), 0)
    step = next(n * magnitude for n in (1, 2, 5, 10) if n * magnitude * 5 >= ceiling)
    return range(0, int(ceiling) + 1, step)


def _short(tokens: int) -> str:
    if tokens >= 1_000_000:
        return f"{tokens / 1_000_000:g}M"
    return f"{tokens / 1_000:g}k" if tokens >= 1_000 else str(tokens)
