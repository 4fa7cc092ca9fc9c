"""Let the host drop the messages of its working list that are folded and in the journal."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ..attribution.spans import Kind
from ..journal.records import MessageEntry, names_a_call
from ..text import one_line
from ..transcript.history import History
from ..transcript.stand_in import stand_in
from ..transcript.transcript import Transcript
from .request import PreparedRequest

_SUMMARY_CHARS = 16_000
_SHORTEST_LINE = 120
_OPENING_LINES = 20


class Release(NamedTuple):
    """The host replaces the first `dropped` of its messages with `stand_in`."""

    dropped: int = 0
    stand_in: Sequence[dict[str, Any]] = ()


def is_worthwhile(
    transcript: Transcript, latest: PreparedRequest, least_messages: int, least_chars: int
) -> bool:
    history = latest.given.history
    if history.released < transcript.released:
        return False  # done since that request
    head = history.sent[: _releasable(transcript, history, latest)]
    return len(head) >= least_messages or sum(len(m.text) for m in head) >= least_chars


def release(transcript: Transcript, history: History, latest: PreparedRequest) -> Release:
    """Choose the messages to drop. From then on, the journal supplies them."""
    count = _releasable(transcript, history, latest)
    through = history.matches[count] if count else 0
    if through <= history.released:
        return Release()
    chars = sum(len(message.text) for message in history.sent[:count])
    lines = _summary(transcript, transcript.entries[:through], min(_SUMMARY_CHARS, chars // 2))
    exchange = stand_in(transcript.entries[through - 1].ref, list(lines))
    if sum(len(message["content"]) for message in exchange) >= chars:
        return Release()
    transcript.release(through)
    return Release(count, exchange)


def _releasable(transcript: Transcript, history: History, latest: PreparedRequest) -> int:
    """Count the messages before the turn in which the request's history begins."""
    first = next((item for item in latest.fitted.items if item.ref), None)
    if first is None or not transcript.holds(first.position, first.ref):
        return 0
    for index in range(min(history.index_after(first.position - 1), len(history.sent) - 1), 0, -1):
        if history.sent[index].role == "user" and history.matches[index] >= 0:
            return index
    return 0


def _summary(transcript: Transcript, entries: Sequence[MessageEntry], room: int) -> Iterator[str]:
    """Yield a line for each thing said. If room is short, omit replies and then the middle."""
    most = max(room // _SHORTEST_LINE, 2 * _OPENING_LINES)
    said = [
        entry
        for entry in entries
        if entry.role == "user" or entry.has_own_words or not names_a_call(entry.fingerprint)
    ]
    if len(said) > most:
        said = [entry for entry in said if entry.role != "assistant"]
    left_out = max(len(said) - most, 0)
    del said[_OPENING_LINES : _OPENING_LINES + left_out]
    for at, entry in enumerate(said):
        if left_out and at == _OPENING_LINES:
            yield f"({left_out:,} prompts are left out here)"
        if entry.has_own_words:
            speaker = next(span.speaker for span in entry.spans if span.is_own)
            label, text = f"User {speaker}".strip(), transcript.own_words(entry)
        else:
            kind = entry.spans[0].kind if entry.spans else Kind.NOTE
            label = "Assistant" if entry.role == "assistant" else f"({kind.value})"
            text = transcript.read(entry).text
        # The user's words may take twice their share, and a short line leaves room for the rest.
        share = room // (len(said) - at) * (2 if entry.has_own_words else 1)
        line = f"{label}: {one_line(text, max(share, _SHORTEST_LINE))}"
        room -= len(line)
        yield line
