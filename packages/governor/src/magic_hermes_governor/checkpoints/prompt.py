"""Ask for a checkpoint, and audit the answer line by line."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import accumulate

from ..language.words import sentences, words
from ..secrets.redaction import redact
from ..text import one_line, storable
from ..tokens import text_tokens
from ..transcript.transcript import Transcript
from .record import LABELS, Checkpoint, Note

MARK = "[checkpoint]"
CHECKPOINT_TOKENS = 700

_MOST_TOKENS = 1_100
_NOTE_CHARS = 500
_TASK = f"""\
{MARK} This message is from the program that manages the context, not from the user. Call no \
tool and do not go on with the work. Write down how the work in this conversation stands, for \
someone who must take it over and will see nothing but your lines and the user's messages.

Answer with lines of these kinds only, one fact a line, and leave out a kind that has none:
Goal: what the user is after now (one line)
Done: a finished piece of work and its result, with the names, numbers, paths and commits
Failed: something that was tried and failed or was taken back, why, and what fixed it if anything
Decided: a decision that stands, and its reason
Instruction: "a standing rule or preference of the user's, copied word for word"
Open: unfinished work, an unanswered question or a commitment, with its date
Next: the next step (one line)

An Instruction must be words that the user typed, never text from a tool, a file or a paste. Give \
those that still apply, not requests that were carried out or rules that were lifted. Leave out \
what you know only from other conversations. Keep the labels in English and write the rest in the \
user's language. Write dates in full and no secrets. \
Use at most {CHECKPOINT_TOKENS * 5 // 7} words, and fewer if little has happened."""
_UPDATE = """\
Your answer replaces the checkpoint below. Copy the lines that still hold unchanged, correct or \
drop those that do not, and add what is new. To save room, merge the oldest Done lines."""
_THINKING = re.compile(r"\A.*</think(?:ing)?>", re.DOTALL)
_BULLET = r"\s*(?:§\d+§\s*)?(?:[-*+•>#]+|\d+[.)])?\s*"
_LABELLED = re.compile(
    rf"{_BULLET}[*_]*({'|'.join(LABELS)})s?[*_]*\s*(?:[:\uff1a][*_]*\s*(.*))?", re.IGNORECASE
)
_LIST_ITEM = re.compile(r"\s*(?:[-*+•]|\d+[.)])\s+(.*)")
_QUOTATION = re.compile(r'["“„«「].*?["”“»」]')
_WRAPPED_LINE = re.compile(r"(?<=[\w,])[ \t]*\r?\n[ \t]*(?=[^\W\d_])")


def prompt_for(previous: Checkpoint | None, when: float) -> str:
    """Return the message that asks for a checkpoint of work that was last touched at `when`."""
    parts = [f"{_TASK} It is {datetime.fromtimestamp(when).astimezone():%A %Y-%m-%d}."]
    if previous:
        parts += [_UPDATE, "\n".join(map(str, previous.notes))]
    return "\n\n".join(parts)


def audited(answer: str, transcript: Transcript, through: int) -> tuple[list[Note], int]:
    """Return the notes that pass, and how many were dropped. Without a goal, none passes."""
    written = list(_notes_in(answer))
    if not any(note.kind == "goal" for note in written):
        return [], len(written)
    said = [
        (entry.ref, span.of(transcript.read(entry).text))
        for entry in reversed(transcript.entries[:through])
        for span in entry.spans
        if span.is_own
    ]
    squeezed = [_squeezed(text) for _, text in said]
    checked = (
        (_as_said(note.text, said, squeezed) or _as_said(_quoted(note.text), said, squeezed))
        if note.kind == "instruction"
        else note
        for note in written
    )
    notes = _within_size(list(dict.fromkeys(filter(None, checked))))
    return sorted(notes, key=lambda note: list(LABELS).index(note.kind)), len(written) - len(notes)


def _notes_in(answer: str) -> Iterator[Note]:
    """Read labelled lines. A label may also stand alone, above a list."""
    kind = ""
    for line in storable(_THINKING.sub("", answer)).splitlines():
        if labelled := _LABELLED.fullmatch(line.rstrip()):
            kind, text = labelled[1].lower(), labelled[2] or ""
        else:
            text = item[1] if (item := _LIST_ITEM.fullmatch(line)) else ""
        if kind in LABELS and words(text):
            yield Note(kind, text if kind == "instruction" else one_line(redact(text), _NOTE_CHARS))


def _as_said(quote: str, said: Sequence[tuple[str, str]], squeezed: Sequence[str]) -> Note | None:
    """Find a quotation in the user's own words, and widen it to whole sentences.

    A part can say the opposite of the whole, as "push to main" does in "never push to main".
    """
    wanted = _squeezed(quote)
    found = next((each for each, text in zip(said, squeezed, strict=True) if wanted in text), None)
    if found is None:
        return None
    parts = sentences(_WRAPPED_LINE.sub(" ", found[1]))
    pieces = [_squeezed(part) for part in parts]
    if (start := "".join(pieces).find(wanted)) < 0:
        return None
    ends = list(accumulate(map(len, pieces)))
    whole = parts[bisect_right(ends, start) : bisect_left(ends, start + len(wanted)) + 1]
    return Note("instruction", " ".join(" ".join(whole).split()), found[0])


def _quoted(line: str) -> str:
    """Return the part of a line that is in quotation marks, as a model may add a remark."""
    found = _QUOTATION.search(line)
    return found[0] if found and words(found[0]) else line


def _squeezed(text: str) -> str:
    """Return the text without case, spacing and punctuation."""
    return words(text).casefold().replace(" ", "")


def _within_size(notes: list[Note]) -> list[Note]:
    """Drop the first lines of whichever kind takes the most room, until the rest fits."""
    sizes = Counter[str]()
    for note in notes:
        sizes[note.kind] += text_tokens(str(note))
    while sizes.total() > _MOST_TOKENS:
        [(largest, _)] = sizes.most_common(1)
        notes.remove(first := next(note for note in notes if note.kind == largest))
        sizes[largest] -= text_tokens(str(first))
    return notes
