"""Divide a message's text among its authors."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from . import hermes
from .hermes import Marker
from .pastes import pasted
from .spans import USER, Author, Kind, Span, Voice, covering, voice_of

_MOST_LEADING = 64


def attribute(role: str, text: str, voice: Voice = USER, tool: str = "") -> tuple[Span, ...]:
    """Return the spans of a message. For a tool's result, `tool` is the tool's name."""
    spans: Iterable[Span]
    if role == "user":
        whole = Span(0, len(text), voice.author, voice.kind, voice.speaker)
        stop, steers = _steers(text, voice)
        spans = chain(_prompt(text[:stop], whole._replace(stop=stop), voice.shared), steers)
    elif role == "tool":
        whole = Span(0, len(text), *hermes.RESULT_OF.get(tool, (Author.TOOL, Kind.OUTPUT)))
        stop, steers = _steers(text, voice) if tool != "ctx_expand" else (len(text), iter(()))
        spans = chain(_result(text, whole._replace(stop=stop), voice, tool), steers)
    elif role == "assistant":
        whole = Span(0, len(text), Author.ASSISTANT, Kind.WORDS)
        spans = covering(filter(None, [_marked_at(text, 0, hermes.IN_REPLY)]), whole)
    else:
        return (Span(0, len(text), Author.HOST, Kind.NOTE),)
    return _joined(spans) or (whole,)


def respan(spans: tuple[Span, ...], role: str, text: str) -> tuple[Span, ...]:
    """Return a message's spans for a form of its text that was trimmed, masked or added to."""
    if spans and spans[-1].stop == len(text):
        return spans
    if len(spans) == 1 and not spans[0].is_own:
        return (spans[0]._replace(stop=len(text)),)
    tool = "clarify" if any(span.kind is Kind.ANSWER for span in spans) else ""
    return attribute(role, text, voice_of(spans), tool)


def _prompt(text: str, body: Span, shared: bool) -> Iterator[Span]:
    for _ in range(_MOST_LEADING):
        span = _marked_at(text, body.start, hermes.LEADING)
        if span is None and shared and (named := hermes.SPEAKER.match(text, body.start)):
            span, shared = Span(*named.span(), Author.HOST, Kind.NOTE), False
            body = body._replace(speaker=body.speaker or f"name:{named[1]}")
        if span is None:
            break
        yield span
        body = body._replace(start=span.stop)
    trailing = _trailing(text, body, hermes.TRAILING)
    body = body._replace(stop=trailing[0].start if trailing else body.stop)
    found = pasted(body.of(text)) if body.is_own else ()
    paste, at = body._replace(kind=Kind.PASTE), body.start
    yield from covering((paste._replace(start=at + i, stop=at + j) for i, j in found), body)
    yield from trailing


def _result(text: str, body: Span, voice: Voice, tool: str) -> Iterator[Span]:
    marked = _trailing(text, body, hermes.AFTER_RESULT)
    if tool == "clarify":
        answers = hermes.answers_in(text, marked[0].start if marked else body.stop)
        marked[:0] = [Span(*at, voice.author, Kind.ANSWER, voice.speaker) for at in answers]
    return covering(marked, body)


def _steers(text: str, voice: Voice) -> tuple[int, Iterator[Span]]:
    """Return where the steers at the end of a text begin, and the spans from there on.

    Only at the very end is a steer Hermes' own, since a file or a page may imitate one.
    """
    steers: list[Span] = []
    stop = len(text)
    while text.endswith(hermes.STEER_CLOSE, 0, stop):
        opened, closed = text.rfind(hermes.STEER_PREFIX, 0, stop), stop - len(hermes.STEER_CLOSE)
        if opened < 0 or not (opening := hermes.STEER_OPENING.match(text, opened, closed)):
            break
        steers.append(Span(opening.end(), closed, voice.author, Kind.STEER, voice.speaker))
        stop = opened - 2 if text.endswith("\n\n", 0, opened) else opened
    return stop, covering(reversed(steers), Span(stop, len(text), Author.HOST, Kind.NOTE))


def _marked_at(text: str, at: int, candidates: Sequence[Marker]) -> Span | None:
    for pattern, author, kind in candidates:
        if found := pattern.match(text, at):
            return Span(at, found.end(), author, kind)
    return None


def _trailing(text: str, within: Span, candidates: Sequence[Marker]) -> list[Span]:
    starts = sorted(
        (found.start(), author, kind)
        for pattern, author, kind in candidates
        if (found := pattern.search(text, within.start, within.stop))
    )
    stops = [start for start, _, _ in starts[1:]] + [within.stop]
    return [
        Span(start, stop, author, kind)
        for (start, author, kind), stop in zip(starts, stops, strict=False)
    ]


def _joined(spans: Iterable[Span]) -> tuple[Span, ...]:
    joined: list[Span] = []
    for span in spans:
        if joined and joined[-1][2:] == span[2:]:
            joined[-1] = joined[-1]._replace(stop=span.stop)
        elif span.stop > span.start:
            joined.append(span)
    return tuple(joined)
