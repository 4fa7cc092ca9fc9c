"""Quote what was asked, by a person, a schedule or a delegating agent, and how it was answered."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ..activity.brought import quote_brought
from ..attribution.spans import Kind, own_words, voice_of
from ..journal.messages import Messages, StoredMessage
from ..language.similarity import says_nothing
from .lines import Line
from .quoting import Quoter

_JOB_RUN = re.compile(r"(cron_.+)_\d{8}_\d{6}")
_MARKUP = re.compile(r"^ *#{1,6} |\*\*|^```.*", re.MULTILINE)
_MISTYPED_COMMAND = re.compile(r"/[\w-]*")
_SILENT = "[SILENT]"
_NAME_CHARS = 60
_COMPARED = 50
_REPLY_CHARS = 200


def words_in(row: StoredMessage) -> str:
    """Return what a person typed, behind their name in a shared chat, or else what they brought."""
    text, spans = row.unmasked.text, row.spans
    if words := own_words(text, spans):
        return spans[0].of(text)[:_NAME_CHARS] + words if voice_of(spans).shared else words
    for span in spans:
        if span.kind is Kind.JOB:  # Hermes puts its rules, skills and a script's output first
            return span.of(text).strip().rpartition("\n\n")[2]
        if span.kind is Kind.BRIEF:
            return span.of(text)
        if span.kind in (Kind.PASTE, Kind.ATTACHMENT):
            return quote_brought(span.kind, row.source.shown(span.of(text)))
    return ""


def kind_of(row: StoredMessage) -> str:
    """Return the kind of the line that quotes this request or reply."""
    if row.role != "user":
        return "reply"
    voice = voice_of(row.spans)
    return {Kind.JOB: "scheduled", Kind.BRIEF: "delegated"}.get(voice.kind, "said")


def asks_nothing(words: str) -> bool:
    return says_nothing(words) or _MISTYPED_COMMAND.fullmatch(words) is not None


def reply_text(row: StoredMessage) -> str:
    text = _MARKUP.sub("", row.unmasked.text).strip()
    return "Nothing to report." if text == _SILENT else text


def request_line(messages: Messages, quoter: Quoter, kind: str, row: StoredMessage) -> Line | None:
    words = words_in(row)
    if (kind == "asked" and asks_nothing(words)) or not (line := quoter.line(kind, words, row)):
        return None
    reply = messages.reply_to(row)
    return (
        replace(line, result=quoter.line("reply", reply_text(reply), reply, _REPLY_CHARS))
        if reply
        else line
    )


def requests(
    messages: Messages, quoter: Quoter, kind: str, found: Sequence[StoredMessage]
) -> Iterator[Line]:
    """Yield the longest turns first, so that "wow" and "ls" are the first to be left out.

    `found` is newest first. A turn's length is its count of messages, and then of characters.
    """
    ends: dict[str, int] = {}
    lengths = {}
    for row in found:
        following = ends.get(row.conversation) or (messages.reply_to(row) or row).ordinal + 1
        lengths[row.ref], ends[row.conversation] = following - row.ordinal, row.ordinal
    longest = sorted(found, key=lambda row: -lengths[row.ref])
    longest[:_COMPARED] = sorted(
        longest[:_COMPARED], key=lambda row: (-lengths[row.ref], -len(row.unmasked.text))
    )
    for row in longest:
        if line := request_line(messages, quoter, kind, row):
            yield line


def by_job(runs: Sequence[StoredMessage]) -> list[list[StoredMessage]]:
    jobs: dict[str, list[StoredMessage]] = {}
    for row in runs:
        named = _JOB_RUN.fullmatch(row.conversation)
        jobs.setdefault(named[1] if named else row.conversation, []).append(row)
    return list(jobs.values())


def scheduled(
    messages: Messages, quoter: Quoter, jobs: Sequence[list[StoredMessage]]
) -> Iterator[Line]:
    """Yield each job's latest run, which stands for all of them."""
    for runs in jobs:
        if line := request_line(messages, quoter, "scheduled", runs[0]):
            yield replace(line, text=f"{line.text} ({len(runs)} runs)") if runs[1:] else line
