"""The page. It has no script and loads nothing, and tells the browser to allow neither."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

from magic_hermes_governor.conversation import CAUSES, describe_total
from magic_hermes_governor.lessons import Proposal
from magic_hermes_governor.providers import BILL_PARTS
from magic_hermes_governor.recap import LABELS, NOTES_REMARK, Day, Line, Recap, day_title

from ..commands.command import counted
from ..commands.lessons import evidence_lines, heading
from .charts import PARTS, Columns, cache_chart, cache_share, clock, size_chart
from .data import FoldRow, Memory, ReportData
from .markup import Html, section, shortened, tag

_HEAD = Html(
    '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
    '<meta http-equiv="Content-Security-Policy"'
    " content=\"default-src 'none'; style-src 'unsafe-inline'\">"
)
_BACKENDS = {"embedded": "embedded backend", "magic-context": "Magic Context"}


def render(data: ReportData, recap: Recap, proposals: Sequence[Proposal]) -> str:
    style = Html(Path(__file__).with_name("page.css").read_text(encoding="utf-8"))
    head = tag("head", _HEAD, tag("title", f"magic-hermes: {data.session}"), tag("style", style))
    sections = [_header(data), _requests(data), _cost(data), _memories(data.memories)]
    sections += [_proposals(proposals), _recap(recap), _folds(data.folds)]
    footer = tag(
        "footer", "Credentials are masked by their shape. Read this page before sharing it."
    )
    page = tag("html", head, tag("body", tag("main", *filter(None, sections), footer)), lang="en")
    return f"<!DOCTYPE html>\n{page}\n"


def _header(data: ReportData) -> Html:
    facts = [data.session, _BACKENDS.get(data.backend, data.backend), data.scope]
    unsent = (
        f"{counted(data.messages, 'message')}. No request is on record:"
        " this conversation was imported, or has just begun."
    )
    return tag(
        "header",
        tag("p", "magic-hermes report", class_="brand"),
        tag("h1", shortened(data.opening, 140) or data.session, dir="auto"),
        tag("p", *(tag("span", fact) for fact in facts if fact), class_="facts"),
        tag("dl", *_figures(data)) if data.requests else tag("p", unsent, class_="nothing"),
    )


def _figures(data: ReportData) -> Iterator[Html]:
    yield _figure("Messages", f"{data.messages:,}", "all kept in the journal")
    yield _figure("Requests", f"{len(data.requests):,}", _sent(data))
    peak = max(data.requests, key=lambda request: request.tokens / max(request.window, 1))
    share = f"{peak.tokens / max(peak.window, 1):.0%}"
    yield _figure("Fullest window", share, f"{peak.tokens:,} of {peak.window:,} tokens")
    yield _figure("Cache reuse", f"{cache_share(data.requests):.0%}", "of all tokens sent")
    shed = sum(max(f.receipt["tokens_before"] - f.receipt["tokens_after"], 0) for f in data.folds)
    yield _figure("Folds", f"{len(data.folds):,}", f"{shed:,} tokens set aside")


def _sent(data: ReportData) -> str:
    return f"{sum(request.tokens for request in data.requests):,} tokens sent"


def _figure(label: str, value: str, detail: str) -> Html:
    return tag("div", tag("dt", label), tag("dd", tag("b", value), tag("small", detail)))


def _requests(data: ReportData) -> Html | None:
    if not data.requests:
        return None
    columns = Columns(data.requests)
    legend = tag("ul", *(tag("li", label, class_=part) for part, label in PARTS.items()))
    grouped = f"Each column is the largest of {columns.span} requests." if columns.span > 1 else ""
    cache = [tag("h2", "Cache reuse"), cache_chart(columns)]
    if not cache_share(data.requests):
        cache = [tag("h2", "Cache reuse", tag("small", "The provider reported no cached tokens."))]
    return tag(
        "section",
        tag("div", tag("h2", "Request size", tag("small", grouped)), legend, class_="heading"),
        size_chart(columns, data.folds),
        *cache,
    )


def _cost(data: ReportData) -> Html | None:
    if not (total := data.cost["tokens"]):
        return None
    parts = data.cost["parts"].items()
    rows = (_row(f"{tokens / total:.0%}", BILL_PARTS[part], "") for part, tokens in parts)
    return section("Cost", tag("ul", *rows, id="cost"), describe_total(data.cost))


def _folds(folds: Sequence[FoldRow]) -> Html | None:
    if not folds:
        return None
    headings = (tag("th", name) for name in ("", "Cause", "While working on", "Change", "Tokens"))
    rows = (_fold_row(number, fold) for number, fold in enumerate(folds, 1))
    table = tag("table", tag("thead", tag("tr", *headings)), tag("tbody", *rows), id="folds")
    return section("Folds", tag("div", table, class_="scroll"))


def _fold_row(number: int, fold: FoldRow) -> Html:
    receipt = fold.receipt
    changes = [f"{len(receipt['shortened']):,} shortened"] if receipt["shortened"] else []
    changes += ["{:,}–{:,} digested".format(*span) for span in [receipt["digested"]] if span]
    when = f"message {receipt['ordinal']:,}, {clock(fold.created)}"
    return tag(
        "tr",
        tag("td", tag("span", str(number), class_="number")),
        tag("td", tag("b", receipt["cause"]), tag("small", CAUSES.get(receipt["cause"], ""))),
        tag("td", tag("bdi", shortened(fold.prompt, 160), class_="prompt"), tag("small", when)),
        tag("td", *(tag("div", change) for change in changes)),
        tag("td", f"{receipt['tokens_before']:,} → ", tag("b", f"{receipt['tokens_after']:,}")),
        id=f"fold-{number}",
    )


def _memories(memories: Sequence[Memory]) -> Html | None:
    listed = tag("ul", *map(_memory, memories), id="memories")
    return section("Memories in play", listed) if memories else None


def _memory(memory: Memory) -> Html:
    labels = [
        f"#{memory.id}" if memory.id else "",
        memory.category.replace("_", " ").replace("-", " ").lower(),
        "in the prompt" if memory.is_sent else "found by search",
    ]
    about = tag("small", " · ".join(filter(None, labels)))
    style = "sent" if memory.is_sent else ""
    return tag("li", tag("p", memory.text, dir="auto"), about, class_=style)


def _recap(recap: Recap) -> Html | None:
    """Draw the recap, with where the work stands first and then the latest day."""
    blocks = [_block(title, *map(_line, lines)) for title, lines in recap.standing()][::-1]
    blocks += map(_day, reversed(recap.days))
    note = "The seven days up to the conversation's last message"
    note += f". {NOTES_REMARK}" if recap.has_notes else ""
    return section("Recap", tag("div", *blocks, id="recap"), note) if blocks else None


def _proposals(proposals: Sequence[Proposal]) -> Html | None:
    if not proposals:
        return None
    listed = tag("ul", *map(_proposal, proposals), id="proposals")
    note = "None takes effect until you accept it with /ctx-review"
    return section("Proposed lessons", listed, note)


def _day(day: Day) -> Html:
    more = (_row(LABELS[kind], f"{count:,} more", kind) for kind, count in day.omitted.items())
    return _block(day_title(day.date, day.project), *map(_line, day.lines), *more)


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
