"""Quote what a person brought and did not write: a paste, a quoted message or an attachment."""

from __future__ import annotations

import re

from ..attribution.rules import attribute
from ..attribution.spans import Kind
from ..language.words import sentences
from ..text import both_ends, one_line

LABELS = {Kind.PASTE: "maybe pasted", Kind.QUOTE: "quoted", Kind.ATTACHMENT: "attached"}

_WHOLE_CHARS = 500
_LINE_CHARS = 200
_NOTE_CHARS = 400
_MOST_ERRORS = 3
_MOST_NOTES = 8
_ERROR = re.compile(r"(?:error|exception|fatal|panic)\b[:\[\] ]|\bERR!|\bFAIL", re.IGNORECASE)


def quote_brought(kind: Kind, text: str) -> str:
    """Return one labelled line, which cannot be taken for the person's own words."""
    shown = _attachments(text) if kind is Kind.ATTACHMENT else _excerpt(text)
    size = f", {len(text):,} characters" if len(text) > _WHOLE_CHARS else ""
    return f"({LABELS[kind]}{size}: «{shown.replace('»', '›')}»)" if shown else ""


def _excerpt(text: str) -> str:
    """Keep a short text whole. Of a long one, keep its ends and the lines that name an error."""
    lines = [line for line in map(str.strip, text.splitlines()) if line.strip("`~")]
    if len(text) <= _WHOLE_CHARS or len(lines) <= 2:
        return both_ends(" ".join(lines), _WHOLE_CHARS)
    errors = list(dict.fromkeys(line for line in lines if _ERROR.search(line, 0, _LINE_CHARS)))
    del errors[_MOST_ERRORS - 1 : -1]
    kept = {lines[0], *errors, lines[-1]}
    return " … ".join(one_line(line, _LINE_CHARS) for line in dict.fromkeys(lines) if line in kept)


def _attachments(text: str) -> str:
    """Keep the host's note on each file as far as its path, and none of the file's text."""
    lines = [line[:_NOTE_CHARS] for line in text.splitlines() if line.strip()]
    notes = [line for line in lines if line.startswith("[") and _is_note(line)][:_MOST_NOTES]
    return " ".join(_as_far_as_a_path(note) for note in notes or lines[:2])


def _is_note(line: str) -> bool:
    spans = (*attribute("user", f"{line}\n"), *attribute("user", f".\n{line}"))
    return any(span.kind is Kind.ATTACHMENT for span in spans)


def _as_far_as_a_path(note: str) -> str:
    parts = sentences(note)
    last = max((at for at, part in enumerate(parts) if "/" in part or "\\" in part), default=0)
    return " ".join(parts[: last + 1])
