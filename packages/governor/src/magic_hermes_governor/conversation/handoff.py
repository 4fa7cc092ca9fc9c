"""`/ctx-handoff`: a brief for another conversation to start from, made of quotations."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from tempfile import NamedTemporaryFile

from ..fitting.overflow import fit_words
from ..fitting.steps import short_arguments
from ..fitting.words import words_of
from ..journal.facts import Fact
from ..journal.transcript import Transcript
from ..message import Item
from ..redaction import mask
from ..text import one_line, printable

_SAID_TOKENS = 3_000
_EXCHANGES = 3
_STEPS = 8
_NOTES = 12
_LOOKBACK = 400  # messages
_QUOTE_CHARS = 300
_LONG_QUOTE_CHARS = 900


def brief(transcript: Transcript, notes: Sequence[Fact], goal: str = "") -> str:
    said = [each._replace(text=mask(each.text)) for each in words_of(transcript)]
    last = len(transcript.entries)
    recent = [_item(transcript, n) for n in range(max(last - _LOOKBACK, 0) + 1, last + 1)]
    sections = {
        "Goal": [
            *([f"- {_quote(goal, _LONG_QUOTE_CHARS)}"] if goal.strip() else []),
            *(f"- First request: {_quote(s.text, _LONG_QUOTE_CHARS)} [{s.ref}]" for s in said[:1]),
        ],
        "What the user said": [
            f"- {_quote(f'{each.question} {each.text}', _LONG_QUOTE_CHARS)} [{each.ref}]"
            for each in fit_words(said[1:], _SAID_TOKENS)
        ],
        "State": _exchanges(recent),
        "Latest steps": list(islice(_steps(recent), _STEPS))[::-1],
        "Open notes": _notes(notes),
    }
    parts = [f"# Handoff from conversation {transcript.id}"]
    parts += [f"## {title}\n" + "\n".join(lines) for title, lines in sections.items() if lines]
    parts.append(
        f"These are excerpts of {last:,} messages, with credentials masked. A ref in brackets"
        " expands to its whole message: `magic-hermes expand REF` in a shell, or"
        ' `ctx_expand(ref="REF")` in a conversation of the same scope and user.'
    )
    return "\n\n".join(parts) + "\n"


def save_handoff(text: str, folder: Path) -> Path:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with NamedTemporaryFile(
        dir=folder, prefix=time.strftime("%Y%m%d-%H%M%S-"), suffix=".md", delete=False
    ) as file:
        file.write(text.encode("utf-8", "replace"))
    return Path(file.name)


def _item(transcript: Transcript, ordinal: int) -> Item:
    entry = transcript.entries[ordinal - 1]
    return Item(transcript.read(entry), ordinal, entry.ref)


def _exchanges(recent: Sequence[Item]) -> list[str]:
    """The last few requests, each with the last thing that the assistant said to it."""
    lines: list[str] = []
    answer, turns = None, 0
    for item in reversed(recent):
        if item.message.role == "assistant" and item.message.text.strip():
            answer = answer or item
        elif item.message.role == "user" and turns < _EXCHANGES:
            chars = _QUOTE_CHARS if turns else _LONG_QUOTE_CHARS
            lines += [_cited("Assistant", answer, chars)] if answer else []
            lines.append(_cited("User", item, chars))
            answer, turns = None, turns + 1
    if answer and not turns:  # one turn, longer than we look back
        lines.append(_cited("Assistant", answer, _LONG_QUOTE_CHARS))
    return lines[::-1]


def _steps(recent: Sequence[Item]) -> Iterator[str]:
    """Newest first, and each only once."""
    seen = set()
    for item in reversed(recent):
        for call in reversed(item.message.calls):
            subject = short_arguments(call._replace(arguments=mask(call.arguments)))
            step = _quote(f"{call.name} {subject}", _QUOTE_CHARS)
            if step not in seen and not call.name.startswith("ctx_"):
                seen.add(step)
                yield f"- {step} [{item.ref}]"


def _notes(notes: Sequence[Fact]) -> list[str]:
    lines = [f"- {_quote(note.content, _LONG_QUOTE_CHARS)}" for note in notes[-_NOTES:]]
    if len(notes) > _NOTES:
        lines.insert(0, f"- ({len(notes) - _NOTES} older notes are left out)")
    return lines


def _cited(label: str, item: Item, chars: int) -> str:
    return f"- {label}: {_quote(item.message.text, chars) or '(an image)'} [{item.ref}]"


def _quote(text: str, chars: int) -> str:
    return printable(one_line(mask(text), chars))
