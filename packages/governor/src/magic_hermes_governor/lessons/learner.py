"""Have a model propose lessons from the checkpoints that are new, until a cap is reached."""

from __future__ import annotations

import hashlib
import re
import threading
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import TypeVar

from ..checkpoints import CheckpointJob, CheckpointWriter, NoCheckpoint, is_behind
from ..checkpoints.writer import EXCERPT_TOKENS
from ..errors import JournalError, ToolError, describe
from ..fail_open import logged
from ..journal.database import Journal
from ..journal.facts import Fact
from ..journal.state import Register
from ..language.similarity import key_words
from ..memory.store import CATEGORIES, PERSONAL
from ..model import ChatModel, Completer
from ..tokens import text_tokens
from . import proposals
from .audit import Dropped, audited
from .cost import DEFAULT_CAP, Cost
from .lessons import Lessons
from .proposals import LessonKind, Proposal
from .reading import (
    CALL,
    USER,
    Excerpt,
    Unread,
    checkpoint_excerpts,
    mark_read,
    repeated_commands,
    unread,
)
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
_LEAST_CALL = _TASK_TOKENS + 1_500 + _ANSWER_TOKENS
_LEAST_EXCERPT, _BESIDE_EXCERPT = 1_000, 2_000
_MOST_FAILURES = 2  # one conversation that the model refuses must not hold up the others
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

    def add(self, other: LearningRun) -> None:
        """Count in the run of another scope."""
        for ours, theirs, names in (
            (self, other, ("proposed", "dropped", "read", "unread")),
            (self.cost, other.cost, ("calls", "input", "output")),
        ):
            for name in names:
                setattr(ours, name, getattr(ours, name) + getattr(theirs, name))
        self.cost.is_estimate |= other.cost.is_estimate
        self.cost.error = self.error or other.error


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
        self._read: set[int] = set()
        self._failures = 0

    def run(self, wait: float = 0) -> LearningRun:
        """Read what is new, after waiting that long for another run in this scope to end."""
        lessons, run = self._lessons, self._run
        with _one_run(lessons.journal, lessons.key, wait):
            waiting = unread(lessons.messages)
            total = len({message for each in waiting for message in each.messages})
            try:
                self._read_all(waiting)
            except (Junk, NoAnswer, JournalError) as error:
                run.cost.error = str(error)
            if run.cost.calls or run.error:
                with logged("recording a run's cost", JournalError):
                    run.cost.save(lessons.journal, lessons.key)
            run.read = len(self._read)
            run.unread = total - run.read
        return run

    def _read_all(self, waiting: list[Unread]) -> None:
        """Take the latest first, so that a correction is read no later than what it corrects."""
        lessons, cost = self._lessons, self._run.cost
        commands = repeated_commands(lessons.messages) if waiting and "skill" in self._kinds else []
        while (waiting or self._uncompared()) and cost.left >= _LEAST_CALL:
            portion: list[Unread] = []
            lines: list[Excerpt] = []
            while waiting and sum(text_tokens(line.text) for line in lines) < self._room // 3:
                each = waiting.pop(0)
                if "memory" not in self._kinds or lessons.messages.has_moved(each.last):
                    portion.append(each)
                elif self._bring_up_to_date(each.last.conversation):
                    portion.append(each)
                    lines[:0] = checkpoint_excerpts(each.last)
            lines += _fitting(commands, lambda line: line.text, self._room // 4)
            material, commands = self._material(lines, self._room), []
            is_new = len(material.memories) > 1 and set(self._uncompared()) & set(material.memories)
            if cost.left >= _LEAST_CALL:
                self._store(self._ask(material) if lines or is_new else [], material, portion)

    @property
    def _room(self) -> int:
        return min(_CALL_TOKENS, self._run.cost.left - _ANSWER_TOKENS) - _TASK_TOKENS

    def _bring_up_to_date(self, conversation: str) -> bool:
        """Write what a conversation's checkpoint lacks, and say whether it now covers all."""
        journal, cost = self._lessons.journal, self._run.cost
        while is_behind(journal, conversation):
            tokens = min(EXCERPT_TOKENS, cost.left - _LEAST_CALL - _BESIDE_EXCERPT)
            if tokens < _LEAST_EXCERPT or self._failures >= _MOST_FAILURES:
                return False
            completer, model = self._connect()
            writer = CheckpointWriter(journal, completer)
            try:
                writer.write(CheckpointJob(conversation, model), threading.Event(), tokens)
            except NoCheckpoint as cause:
                cost.error, self._failures = f"no checkpoint: {cause}", self._failures + 1
                return False
            finally:
                for usage in writer.usages:
                    cost.add(usage, 0, 0)
        return True

    def _material(self, lines: Sequence[Excerpt], room: int) -> Material:
        lessons = self._lessons
        words = frozenset[str]().union(*(key_words(line.text) for line in lines))
        return Material(
            self._kinds,
            [name for name in CATEGORIES if name != PERSONAL or lessons.viewer.personal],
            lines,
            self._memories(words, room // 5),
            _fitting(reversed(lessons.pending()), proposal_line, room // 20),
            _fitting(reversed(lessons.stored("rejected")), proposal_line, room // 20),
        )

    def _memories(self, words: frozenset[str], tokens: int) -> list[Fact]:
        """Return the new memories, and those most like them or like these words."""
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
        self, written: Sequence[object], material: Material, portion: Sequence[Unread]
    ) -> None:
        lessons, run = self._lessons, self._run
        proposed, dropped, messages = [], Counter[str](), lessons.messages
        new = self._uncompared()
        # One that can never be shown must not keep the run going.
        done = {m.ref for m in new if m in material.memories} or {m.ref for m in new[:1]}
        read = {message for each in portion for message in each.messages}
        with lessons.journal.transaction():
            self._withdraw_lifted(material.excerpts)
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
            mark_read(messages, read)
        run.proposed += proposed
        run.dropped += dropped
        self._read |= read

    def _withdraw_lifted(self, lines: Sequence[Excerpt]) -> None:
        """Withdraw each proposal whose rule has left its conversation's checkpoint."""
        lessons, rules = self._lessons, [line.text for line in lines if line.voice == USER]
        updated = {line.part_of.conversation for line in lines if line.voice != CALL}
        for proposal in lessons.pending():
            quoted = [each for each in proposal.evidence if each.voice == USER]
            places = {m.conversation for m in lessons.messages.named([q.ref for q in quoted])}
            is_kept = any(each.quote in rule for each in quoted for rule in rules)
            if places and places <= updated and not is_kept:
                proposals.decide(lessons.journal, proposal.id, "withdrawn")

    def _superseded(self, written: object, found: Proposal, material: Material) -> list[int]:
        """Return the waiting proposal that it corrects, if what it quotes was said later."""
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
    from filelock import FileLock, Timeout  # slow to load, and most commands need no lock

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
