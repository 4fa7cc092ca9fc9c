"""Divide a message's text among its authors."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from . import markers
from .markers import Marker
from .pastes import pasted
from .spans import USER, Author, Kind, Span, Voice, covering, voice_of

_MOST_LEADING = 64


def attribute(role: str, text: str, voice: Voice = USER, tool: str = "") -> tuple[Span, ...]:
    """Return the spans of a message. For a tool's result, `tool` is the tool's name."""
    if role == "user":
        whole = Span(0, len(text), voice.author, voice.kind, voice.speaker)
        spans = _prompt(text, whole, voice.shared)
    elif role == "tool":
        whole = Span(0, len(text), *markers.RESULT_OF.get(tool, (Author.TOOL, Kind.OUTPUT)))
        spans = _result(text, whole, voice, tool)
    elif role == "assistant":
        whole = Span(0, len(text), Author.ASSISTANT, Kind.WORDS)
        spans = covering(filter(None, [_marked_at(text, 0, markers.IN_REPLY)]), whole)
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
        span = _marked_at(text, body.start, markers.LEADING)
        if span is None and shared and (named := markers.SPEAKER.match(text, body.start)):
            span, shared = Span(*named.span(), Author.HOST, Kind.NOTE), False
            body = body._replace(speaker=body.speaker or f"name:{named[1]}")
        if span is None:
            break
        yield span
        body = body._replace(start=span.stop)
    trailing = _trailing(text, body, markers.TRAILING)
    body = body._replace(stop=trailing[0].start if trailing else body.stop)
    found = pasted(body.of(text)) if body.is_own else ()
    paste, at = body._replace(kind=Kind.PASTE), body.start
    yield from covering((paste._replace(start=at + i, stop=at + j) for i, j in found), body)
    yield from trailing


def _result(text: str, body: Span, voice: Voice, tool: str) -> Iterator[Span]:
    # Only at the very end is a steer Hermes' own: a file or a page may imitate one, and
    # ctx_expand repeats old ones.
    steers: list[Span] = []
    stop = len(text)
    while tool != "ctx_expand" and text.endswith(markers.STEER_CLOSE, 0, stop):
        if (opened := text.rfind(markers.STEER_OPEN, 0, stop)) < 0:
            break
        words = opened + len(markers.STEER_OPEN), stop - len(markers.STEER_CLOSE)
        if words[0] > words[1]:
            break
        steers.append(Span(*words, voice.author, Kind.STEER, voice.speaker))
        stop = opened - 2 if text.endswith("\n\n", 0, opened) else opened
    body = body._replace(stop=stop)
    marked = _trailing(text, body, markers.AFTER_RESULT)
    if tool == "clarify":
        answer = markers.ANSWER.search(text, 0, marked[0].start if marked else stop)
        if answer and answer[1] and not markers.NO_ANSWER.match(answer[1]):
            marked.insert(0, Span(*answer.span(1), voice.author, Kind.ANSWER, voice.speaker))
    yield from covering(marked, body)
    yield from covering(reversed(steers), Span(stop, len(text), Author.HOST, Kind.NOTE))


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
