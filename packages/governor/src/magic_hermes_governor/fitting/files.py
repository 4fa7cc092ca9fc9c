"""What a conversation knows of each file's text: its reads, with its later edits applied."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from ..activity.steps import Step

_NUMBERED = re.compile(r" *(\d{1,9})\|(.*)")
_PATCH_SECTION = re.compile(r"^\*\*\* (Update|Add|Delete|Move) File: *(.+)\n?", re.MULTILINE)
_HUNK_START = re.compile(r"^(?:@@|\*\*\* End Patch).*\n?", re.MULTILINE)
_MAY_WRITE = re.compile(
    r"\b(?:sed|perl) +-\w*i|\b(?:mv|cp|rm|tee|git (?:checkout|restore|apply)) |--(?:write|fix)\b"
    r"|(?<![\d&=-])> *[\w./~]"
)
_CLOSE_LOOK = 150  # lines
_OPENING_CHARS = 5
_DISTINCTIVE_CHARS = 12


@dataclass
class LineRun:
    """Lines that are known to follow each other."""

    start: int
    """Its first line's number. Edits elsewhere make it approximate, and 0 is unknown."""
    lines: list[str]


@dataclass
class KnownFile:
    path: str
    excerpts: list[LineRun] = field(default_factory=list)
    reads: list[int] = field(default_factory=list)
    edits: list[int] = field(default_factory=list)
    """Like `reads`, ordinals."""
    focus: dict[str, int] = field(default_factory=dict)
    """Lines that were edited, or read apart from the rest, and when."""
    replaced: Counter[str] = field(default_factory=Counter)
    """How the lines that edits took out began. Work often goes on to others of their kind."""
    doubt: str = ""
    """Why the text may be out of date."""

    def replace_all(self, lines: list[str]) -> None:
        self.excerpts, self.doubt = [LineRun(1, lines)], ""

    def learn(self, start: int, lines: list[str]) -> None:
        text = "\n".join(lines)
        if not any(text in "\n".join(excerpt.lines) for excerpt in self.excerpts):
            began = self.forget(lines)
            self.excerpts.append(LineRun(start or began, lines))
            self.excerpts.sort(key=lambda excerpt: excerpt.start)

    def edit(self, old: str, new: str, *, everywhere: bool = False) -> None:
        applied = False
        for excerpt in self.excerpts:
            if old and old in (text := "\n".join(excerpt.lines)):
                excerpt.lines = text.replace(old, new, -1 if everywhere else 1).split("\n")
                applied = True
        if not applied:  # it reaches past what was read, or the tool matched it loosely
            lines = old.split("\n")
            self.learn(self.forget(lines, every_line=True), new.split("\n"))

    def forget(self, lines: Sequence[str], *, every_line: bool = False) -> int:
        """Cut out the stretch that these lines cover. Returns where it began, if anywhere."""
        wanted = {" ".join(line.split()) for line in lines} - {""}
        kept, began = [], 0
        for excerpt in self.excerpts:
            own = [" ".join(line.split()) for line in excerpt.lines]
            counts = Counter(own)
            found = [
                at
                for at, line in enumerate(own)
                if line in wanted and counts[line] == 1
                if every_line or len(line) >= _DISTINCTIVE_CHARS
            ]
            if not found:
                kept.append(excerpt)
                continue
            first, last = _densest(found, 2 * len(lines))
            began = began or excerpt.start + first
            kept.append(LineRun(excerpt.start, excerpt.lines[:first]))
            kept.append(LineRun(excerpt.start + last + 1, excerpt.lines[last + 1 :]))
        self.excerpts = [excerpt for excerpt in kept if excerpt.lines]
        return began


class Files:
    """Give it a conversation's steps in order."""

    def __init__(self, steps: Iterable[Step] = ()) -> None:
        self.known: dict[str, KnownFile] = {}
        for step in steps:
            self.follow(step)

    def follow(self, step: Step) -> None:
        ordinal, arguments = step.result.position, step.arguments
        if isinstance(command := arguments.get("command"), str):
            self._follow_command(command, ordinal)
        elif step.failed:
            return
        elif read := lines_read(step):
            file, (start, lines) = self.named(step.path), read
            file.reads.append(ordinal)
            if is_whole(step):
                file.replace_all(lines)
            else:
                file.learn(start, lines)
                file.focus |= dict.fromkeys(lines if len(lines) <= _CLOSE_LOOK else (), ordinal)
        elif step.call.name == "write_file" and isinstance(arguments.get("content"), str):
            self.named(step.path).replace_all(arguments["content"].split("\n"))
            self.named(step.path).edits.append(ordinal)
        elif step.changed:
            for path, old, new in _edits(step):
                if old is None:
                    self.known.pop(self.named(path).path)
                    continue
                file = self.named(path)
                file.edit(old, new, everywhere=bool(arguments.get("replace_all")))
                file.edits.append(ordinal)
                file.focus |= dict.fromkeys(new.split("\n"), ordinal)
                gone = set(map(opening, old.split("\n"))) - set(map(opening, new.split("\n")))
                file.replaced.update(gone - {""})

    def named(self, path: str) -> KnownFile:
        """A model gives one file now by its whole path and now by a relative one."""
        if path not in self.known:
            same = [known for known in self.known if _may_be_same(known, path)]
            if len(same) == 1:
                return self.known[same[0]]
            self.known[path] = KnownFile(path)
        return self.known[path]

    def _follow_command(self, command: str, ordinal: int) -> None:
        if _MAY_WRITE.search(command):
            for file in self.known.values():
                if file.path.rpartition("/")[2] in command:
                    file.doubt = "a later command may have changed it"


def opening(line: str) -> str:
    return line.strip()[:_OPENING_CHARS]


def lines_read(step: Step) -> tuple[int, list[str]] | None:
    """The number of the first line that a read gave, and the lines."""
    if step.call.name != "read_file" or not step.path:
        return None
    numbered = [_NUMBERED.match(line) for line in step.output.split("\n")]
    lines = [line[2] for line in numbered if line]
    return (int(numbered[0][1]), lines) if numbered[0] else None


def is_whole(step: Step) -> bool:
    limit = step.arguments.get("limit")
    is_cut = isinstance(limit, int) and step.output.count("\n") + 1 >= limit
    return step.output.lstrip().startswith("1|") and not (is_cut or step.fields.get("truncated"))


def _edits(step: Step) -> Iterator[tuple[str, str | None, str]]:
    """Each file with the old text and the new. None for the old text: the file is gone."""
    if not isinstance(patch := step.arguments.get("patch"), str) or not patch:
        old, new = (str(step.arguments.get(name) or "") for name in ("old_string", "new_string"))
        yield step.path, old, new
        return
    parts = _PATCH_SECTION.split(patch)
    for action, path, body in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        if action in ("Delete", "Move"):
            yield path.partition(" -> ")[0].strip(), None, ""
            continue
        for hunk in filter(str.strip, _HUNK_START.split(body)):
            lines = hunk.splitlines()
            old, new = ("\n".join(x[1:] for x in lines if x[:1] != sign) for sign in "+-")
            yield path.strip(), old, new


def _may_be_same(one: str, other: str) -> bool:
    short, long = sorted((one, other), key=len)
    return long.startswith(("/", "~")) and long.endswith(f"/{short}")


def _densest(found: Sequence[int], reach: int) -> tuple[int, int]:
    """The first and last of the most places that lie within this reach of each other."""
    best, first = (0, 0), 0
    for last, at in enumerate(found):
        while at - found[first] > reach:
            first += 1
        if last - first > best[1] - best[0]:
            best = (first, last)
    return found[best[0]], found[best[1]]
