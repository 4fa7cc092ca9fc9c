"""One run: have a model read what is new, a portion at a time, until all is read or the cap."""

from __future__ import annotations

import hashlib
import re
import threading
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import TypeVar

from filelock import FileLock, Timeout

from ..errors import JournalError, ToolError, describe
from ..fail_open import logged
from ..journal.database import Journal
from ..journal.facts import Fact
from ..journal.state import Register
from ..language.similarity import key_words
from ..memory.store import CATEGORIES, PERSONAL
from ..model import ChatModel, Completer
from ..tokens import text_tokens
from .audit import Dropped, audited
from .cost import DEFAULT_CAP, LEAST_CAP, Cost
from .excerpts import ASSISTANT, USER
from .lessons import Lessons
from .proposals import LessonKind, Proposal
from .reading import Portion, Reading, procedures
from .request import (
    MOST_PROPOSALS,
    Junk,
    Material,
    memory_line,
    proposal_line,
    proposals_in,
    request_for,
)

T = TypeVar("T")

TIMEOUT_SECONDS = 300

_CALL_TOKENS = 24_000  # the auxiliary model's window may be small
_ANSWER_TOKENS = 4_000
_TASK_TOKENS = 1_000
_COMPARED = "memories compared"
_KNOWN = "it is known, or was proposed before"


class NoAnswer(Exception):
    """The call failed, or took too long."""


@dataclass
class LearningRun:
    cost: Cost
    proposed: list[Proposal] = field(default_factory=list)
    dropped: Counter[str] = field(default_factory=Counter)
    """By reason."""
    read: int = 0
    unread: int = 0

    @property
    def error(self) -> str:
        return self.cost.error


class Learner:
    """A portion counts as read in the transaction that stores its proposals, and not before."""

    def __init__(
        self,
        lessons: Lessons,
        kinds: Collection[LessonKind],
        connect: Callable[[], tuple[Completer, ChatModel]],
        *,
        cap: int = DEFAULT_CAP,
        timeout: float = TIMEOUT_SECONDS,
    ) -> None:
        """`connect` is called before each call of the model, and so not at all if none is due."""
        self._lessons, self._kinds, self._connect, self._timeout = lessons, kinds, connect, timeout
        self._compared = Register(lessons.journal, _COMPARED)
        self._run = LearningRun(Cost(cap))

    def run(self, wait: float = 0) -> LearningRun:
        """`wait` is for another run in the same scope to end."""
        lessons, run = self._lessons, self._run
        with _one_run(lessons.journal, lessons.key, wait):
            reading = Reading(lessons.messages)
            try:
                self._read_all(reading)
            except (Junk, NoAnswer, JournalError) as error:
                run.cost.error = str(error)
                with logged("recording a run's cost", JournalError):
                    run.cost.save(lessons.journal, lessons.key)
            run.unread = reading.unread
        return run

    def _read_all(self, reading: Reading) -> None:
        most = _CALL_TOKENS
        while (reading.unread or self._uncompared()) and self._run.cost.left >= LEAST_CAP:
            room = min(most, self._run.cost.left - _ANSWER_TOKENS) - _TASK_TOKENS
            portion = reading.next(room * 6 // 10)
            if "skill" in self._kinds:
                portion.precedents = reading.precedents(portion, room // 10)
            material = self._material(portion, room)
            try:
                written = self._ask(material) if self._is_worth_asking(material) else []
            except Junk:
                if most < _CALL_TOKENS:
                    raise
                most //= 3  # a small model may cope with less
                continue
            self._store(written, material, portion, reading)

    def _material(self, portion: Portion, room: int) -> Material:
        lessons = self._lessons
        words = frozenset[str]().union(*(key_words(line.text) for line in portion.excerpts))
        personal = lessons.viewer.personal
        return Material(
            self._kinds,
            [name for name in CATEGORIES if name != PERSONAL or personal],
            portion.excerpts,
            portion.precedents,
            self._memories(words, room // 5),
            _fitting(reversed(lessons.pending()), proposal_line, room // 20),
            _fitting(reversed(lessons.stored("rejected")), proposal_line, room // 20),
        )

    def _memories(self, words: frozenset[str], tokens: int) -> list[Fact]:
        """The new ones, each beside those like it; then those that bear on the portion."""
        if "memory" not in self._kinds:
            return []
        store, messages = self._lessons.memories, self._lessons.messages
        active = store.active()
        new = _fitting(self._uncompared(), memory_line, tokens // 2)
        words = words.union(*(key_words(memory.content) for memory in new))
        active.sort(key=lambda m: -len(words & key_words(m.content)) / (len(m.content) + 50))
        chosen = _fitting(dict.fromkeys([*new, *active]), memory_line, tokens)
        # A memory that masking changes has another ref, and could not be quoted.
        return [memory for memory in chosen if messages.shown(memory.content) == memory.content]

    def _uncompared(self) -> list[Fact]:
        if "conflict" not in self._kinds:
            return []
        compared = set(self._compared.read().get(self._lessons.key, []))
        return [memory for memory in self._lessons.memories.active() if memory.ref not in compared]

    def _is_worth_asking(self, material: Material) -> bool:
        if "memory" in self._kinds and any(e.voice in (USER, ASSISTANT) for e in material.excerpts):
            return True
        if len(material.memories) > 1 and set(self._uncompared()) & set(material.memories):
            return True
        worked = procedures([*material.excerpts, *material.precedents])
        return "skill" in self._kinds and len(worked) > 1

    def _ask(self, material: Material) -> list[object]:
        (completer, model), request = self._connect(), request_for(material)
        cost, estimate = self._run.cost, sum(text_tokens(m["content"]) for m in request)
        too_late = threading.Event()
        timer = threading.Timer(self._timeout, too_late.set)
        timer.daemon = True
        timer.start()
        try:
            answer = completer.complete(model, None, request, too_late, max_tokens=_ANSWER_TOKENS)
        except Exception as error:  # whatever the host's client raises
            cost.add(None, estimate, 0)
            cause = f"in {self._timeout:g} s" if too_late.is_set() else f"({describe(error)})"
            raise NoAnswer(f"the model gave no answer {cause}") from error
        else:
            cost.add(answer.usage, estimate, text_tokens(answer.text))
        finally:
            timer.cancel()
            cost.save(self._lessons.journal, self._lessons.key)
        return proposals_in(answer.text)

    def _store(
        self, written: Sequence[object], material: Material, portion: Portion, reading: Reading
    ) -> None:
        lessons, run = self._lessons, self._run
        proposed, dropped, messages = [], Counter[str](), lessons.messages
        new = self._uncompared()
        # One that can never be shown must not keep the run going.
        done = {m.ref for m in new if m in material.memories} or {m.ref for m in new[:1]}
        with lessons.journal.transaction():
            for each in written[: 2 * MOST_PROPOSALS]:
                try:
                    found = audited(each, material)
                except Dropped as reason:
                    dropped[str(reason)] += 1
                    continue
                text, description = map(messages.shown, (found.text, found.description))
                found = replace(found, text=text, description=description)
                if stored := lessons.propose(found, self._superseded(each, found, material)):
                    proposed.append(stored)
                else:
                    dropped[_KNOWN] += 1
            if new:
                active = {memory.ref for memory in lessons.memories.active()}
                known = {*self._compared.read().get(lessons.key, []), *done}
                self._compared.write(lessons.key, sorted(active & known))
            reading.mark_read(portion)
        run.proposed += proposed
        run.dropped += dropped
        run.read += len(portion.messages)

    def _superseded(self, written: object, found: Proposal, material: Material) -> list[int]:
        """The waiting proposal that it corrects, if what it quotes was said later."""
        named = written.get("replaces") if isinstance(written, Mapping) else None
        if not (number := re.fullmatch(r"\[?proposal(\d{1,15})\]?", str(named))):
            return []
        said = self._lessons.last_said
        older = (p for p in material.pending if p.kind == found.kind and said(p) < said(found))
        return [proposal.id for proposal in older if proposal.id == int(number[1])]


def _fitting(items: Iterable[T], line: Callable[[T], str], tokens: int) -> list[T]:
    kept = []
    for item in items:
        if (needed := text_tokens(line(item)) + 1) <= tokens:
            kept.append(item)
            tokens -= needed
    return kept


@contextmanager
def _one_run(journal: Journal, scope: str, wait: float) -> Iterator[None]:
    """Allow one run at a time in a scope, so that nothing is paid for twice."""
    if journal.path is None:
        raise ToolError("the journal cannot be opened; `magic-hermes doctor` says why")
    name = hashlib.sha256(scope.encode("utf-8", "surrogatepass")).hexdigest()[:16]
    path = journal.path.with_name("locks") / f"learn-{name}"
    path.parent.mkdir(mode=0o700, exist_ok=True)
    try:
        held = FileLock(path, mode=0o600).acquire(timeout=wait)
    except Timeout as error:
        raise ToolError(f"another run is learning in {scope}; try again later") from error
    with held:
        yield
