"""Of the files that a conversation has seen, the parts that its next steps are likely to use."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby
from typing import NamedTuple

from ..activity.steps import Step
from ..tokens import text_tokens
from .files import Files, KnownFile, is_whole, lines_read, opening
from .names import names_in

_PASSAGE_LINES = 12
_HALF_LIFE = 100  # messages
_READ_WEIGHT = 0.5
_FOCUS_WEIGHT = 4
_NAME_WEIGHT = 2
_ALIKE_WEIGHT = 8
_CHARS_FOR_A_NAME = 300  # of output, for each token: what is older would not make the list
_FILE_OVERHEAD = 80  # tokens


class _Passage(NamedTuple):
    worth: float
    path: str
    excerpt: int
    offset: int
    start: int
    lines: list[str]


def working_set(steps: Sequence[Step], through: int, tokens: int) -> list[tuple[str, str]]:
    """Paths with their text as of that ordinal. The later steps are still in view."""
    if not _is_editing(steps):
        return []  # what was only read is cheap to read again
    files = Files(step for step in steps if step.result.position <= through)
    now = steps[-1].result.position
    for step in steps:
        if step.result.position > through:
            _note_in_view(files, step)
    used: dict[str, float] = {}
    for step in steps:
        recency = _recency(step.result.position, now)
        used |= dict.fromkeys(names_in(step.given), recency)
    passages = [each for file in files.known.values() for each in _passages(file, used, now)]
    chosen, paths = [], set()
    for passage in sorted(passages, key=lambda each: -each.worth):
        cost = text_tokens("\n".join(passage.lines)) + 4
        cost += 0 if passage.path in paths else _FILE_OVERHEAD
        if cost <= tokens:
            tokens -= cost
            chosen.append(passage)
            paths.add(passage.path)
    chosen.sort(key=lambda each: each[1:4])
    return [
        (json.dumps({"path": path}, ensure_ascii=False), _shown(files.known[path], list(parts)))
        for path, parts in groupby(chosen, key=lambda each: each.path)
    ]


def names_seen(steps: Sequence[Step], through: int, in_view: str, tokens: int) -> list[str]:
    """The names in folded output that came up most, and most lately, and are shown nowhere else."""
    if not tokens or not steps:
        return []
    now, worth = steps[-1].result.position, dict[str, float]()
    shown = names_in(in_view)
    sizes = accumulate(len(step.result.message.text) for step in reversed(steps))
    for step in steps[-1 - sum(size <= tokens * _CHARS_FOR_A_NAME for size in sizes) :]:
        given, got = names_in(step.given), names_in(step.output)
        if step.result.position > through:
            shown |= given | got
            continue
        recency = _recency(step.result.position, now)
        for name in got:
            worth[name] = worth.get(name, 0) + recency / (len(got) + 10) ** 0.5
        for name in given & worth.keys():
            worth[name] += recency
    chosen = []
    for name in sorted(worth, key=lambda name: (-worth[name], name)):
        if name not in shown:
            if (tokens := tokens - text_tokens(f" {name}")) < 0:
                break
            chosen.append(name)
            shown |= names_in(name)  # a path shows its file's name
    return sorted(chosen)


def _is_editing(steps: Sequence[Step]) -> bool:
    seen: set[str] = set()
    for step in steps:
        if step.changed and (step.call.name == "patch" or step.path in seen):
            return True
        seen.add(step.path)
    return False


def _note_in_view(files: Files, step: Step) -> None:
    """A step that stays in the request shows what is in use, and need not be repeated."""
    if step.failed or not step.path:
        return
    file, ordinal = files.named(step.path), step.result.position
    if read := lines_read(step):
        file.reads.append(ordinal)
        if is_whole(step):
            file.excerpts = []
        else:
            file.forget(read[1])
    elif step.changed:
        file.edits.append(ordinal)
        if step.call.name == "write_file":
            file.excerpts = []


def _passages(file: KnownFile, used: dict[str, float], now: int) -> Iterator[_Passage]:
    """A passage is worth more in a file that is often and lately used, near recent edits, with
    names that recent calls used, and with lines like those that edits have been replacing."""
    heat = sum(_recency(ordinal, now) for ordinal in file.edits)
    heat += _READ_WEIGHT * sum(_recency(ordinal, now) for ordinal in file.reads)
    for number, excerpt in enumerate(file.excerpts):
        for offset in range(0, len(excerpt.lines), _PASSAGE_LINES):
            lines = excerpt.lines[offset : offset + _PASSAGE_LINES]
            seen = [file.focus.get(line, 0) for line in lines if len(line.strip()) > 12]
            focus = _recency(max(seen), now) if any(seen) else 0
            names = names_in("\n".join(lines))
            shared = sum(used.get(name, 0) for name in names) / (len(names) + 2)
            alike = max(file.replaced[opening(line)] for line in lines) / (len(file.edits) + 1)
            worth = heat * (
                1 + _FOCUS_WEIGHT * focus + _NAME_WEIGHT * shared + _ALIKE_WEIGHT * alike
            )
            start = excerpt.start and excerpt.start + offset
            yield _Passage(worth, file.path, number, offset, start, lines)


def _recency(ordinal: int, now: int) -> float:
    return _HALF_LIFE / (_HALF_LIFE + now - ordinal)


def _shown(file: KnownFile, passages: Sequence[_Passage]) -> str:
    doubt = f"; {file.doubt}" if file.doubt else ""
    lines = [
        f"[Kept from folded messages: {file.path} as last seen, with the folded edits applied"
        f"{doubt}. Each @@ starts an excerpt.]"
    ]
    follows = None
    for passage in passages:
        if follows != (passage.excerpt, passage.offset):
            lines.append(f"@@ near line {passage.start}" if passage.start else "@@")
        lines += passage.lines
        follows = (passage.excerpt, passage.offset + _PASSAGE_LINES)
    return "\n".join(lines)
