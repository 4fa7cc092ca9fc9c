"""The page's sections on the scope as a whole: the recap, and the lessons that await review."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from datetime import date

from magic_hermes_governor.lessons import Proposal
from magic_hermes_governor.recap import LABELS, Day, Line, Recap

from ..commands.lessons import evidence_lines, heading
from .markup import Html, nothing, section, tag


def recap_section(recap: Recap) -> Html:
    """What is open comes first, then the latest day."""
    blocks = [_block("Still open", *map(_line, recap.open))] if recap.open else []
    blocks += map(_day, reversed(recap.days))
    content = tag("div", *blocks, id="recap") if blocks else nothing("Nothing happened.")
    return section("Recap", content, note="This scope's last seven days, as of this conversation")


def proposals_section(proposals: Sequence[Proposal]) -> Html:
    title = "Proposed lessons"
    if not proposals:
        return section(title, nothing("None is waiting."))
    listed = tag("ul", *map(_proposal, proposals), id="proposals")
    return section(title, listed, note="None takes effect until you accept it with /ctx-review")


def _day(day: Day) -> Html:
    more = (_row(LABELS[kind], f"{count:,} more", kind) for kind, count in day.omitted.items())
    title = f"{date.fromisoformat(day.date):%A} {day.date} · {day.project}"
    return _block(title, *map(_line, day.lines), *more)


def _block(title: str, *rows: Html) -> Html:
    return tag("div", tag("h3", title), tag("ul", *rows))


def _line(line: Line) -> Html:
    return _row(LABELS[line.kind], tag("div", *_cited(line)), line.kind)


def _cited(line: Line) -> Iterator[Html]:
    yield tag("p", tag("bdi", line.text), " ", tag("code", line.ref))
    if result := line.result:
        yield tag("p", "→ ", tag("bdi", result.text), " ", tag("code", result.ref), class_="result")


def _row(label: str, content: str, kind: str) -> Html:
    return tag("li", tag("small", label), content, class_=kind)


def _proposal(proposal: Proposal) -> Html:
    texts = filter(None, (proposal.description, proposal.text))
    return tag(
        "li",
        tag("h3", tag("span", str(proposal.id), class_="number"), " ", heading(proposal)),
        *(tag("p", text, dir="auto") for text in texts),
        *(tag("blockquote", line) for line in evidence_lines(proposal)),
    )
