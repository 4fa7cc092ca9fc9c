"""One conversation in the journal, kept in step with the host's message list.

A transcript works in memory and writes behind: `flush` saves what changed. While the journal is
locked or full the changes wait, so refs and folds stay as they are and the conversation goes on.
It is not thread-safe; its caller holds one lock for each conversation.
"""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Collection, Sequence
from copy import copy
from dataclasses import dataclass
from itertools import takewhile
from typing import Any, NamedTuple, TypeVar

from ..attribution.hermes import STEER_CLOSE
from ..attribution.spans import own_words
from ..journal import records, rewriting, tables
from ..journal.database import Journal
from ..journal.oversized import as_host_has_it
from ..journal.records import Fingerprints, MessageEntry, agreeing
from ..journal.state import Slot, decoded
from ..journal.tables import Event, PendingWrites
from ..message import Message
from .alignment import NEW, Alignment, Repeats, attempt, repeats_in, repeats_in_branch
from .history import History
from .intake import Intake
from .withheld import Withheld

T = TypeVar("T")

_RELEASED = Slot("released", 0)
_ABANDONED: Slot[dict[str, float]] = Slot("abandoned", {})
"""When each attempt was retried. Hermes' terminal keeps it stored, and a resume brings it back."""
_MOST_ABANDONED = 500
_REPEATS: Slot[list[Any]] = Slot("repeats", ["", 0])


class Parent(NamedTuple):
    transcript: Transcript
    branched_at: float = math.inf
    """We learn of a branch at its first turn, and the parent may have gone on by then."""


class Transcript:
    def __init__(self, journal: Journal, session: str, *, scope: str = "", owner: str = "") -> None:
        self.journal = journal
        self.id = tables.conversation_of(journal, session) or session
        self.scope = scope
        stored = journal.query("SELECT owner FROM conversations WHERE id = ?", [self.id])
        self.owner: str = stored[0][0] if stored else owner
        """Who can read it. Only a turn changes that: a command may have opened it."""
        self.intake = Intake()
        self.is_off_record = False
        """If so, its changes wait for ever."""
        self._held, self._sent = Fingerprints(), Fingerprints()
        self._changes = PendingWrites()
        self._unsaved_lists: dict[bool, Sequence[Message]] = {}
        self._withheld_refs = rewriting.withheld_refs(journal)
        self._revision, self.entries, self._inexact, self._state = tables.load(journal, self.id)

    def copy(self) -> Transcript:
        """Return a copy for reading, which later changes to this transcript do not reach."""
        twin = copy(self)
        twin._changes = PendingWrites(**{name: copy(v) for name, v in vars(self._changes).items()})
        twin._state, twin._inexact = dict(self._state), set(self._inexact)
        return twin

    def open_turn(self, messages: Sequence[Message]) -> None:
        """Follow the host's list, which ends in the user's new message. Only this can rewind."""
        if not self._changes and tables.revision_of(self.journal, self.id) != self._revision:
            stored = tables.load(self.journal, self.id)
            self._revision, self.entries, self._inexact, self._state = stored
        self._follow(messages, opens_turn=True)

    def record(self, messages: Sequence[Message]) -> History:
        """Follow the host's list during a turn or at its end."""
        return self._follow(messages, opens_turn=False)

    def history(self, sent: Sequence[Message], *, record: bool = True) -> History:
        """Place the messages of a request, and record those at its end that are new.

        A request holds only a converted form of each message. It stands in until `record` brings
        the exact one.
        """
        withheld = self._withheld
        sent, keys = self._admit(sent, self._sent, withheld)
        alignment = self._align(sent, keys, self._repeats, self.state(_ABANDONED))
        matches = alignment.matches
        sent = withheld.in_place(sent, matches)
        if record:
            self._take_late_steer(sent, matches)
            unseen = sum(1 for _ in takewhile(lambda match: match == NEW, reversed(matches)))
            for at in range(len(sent) - unseen, len(sent)):
                if sent[at].role != "system":
                    matches[at] = len(self.entries)
                    self._replace_from(len(self.entries), [self._store(sent, at, exact=False)])
        is_doubled = self._repeats.times > 0
        return History(self.entries, sent, matches, alignment.start, self.as_sent, is_doubled)

    def inherit(
        self, origin: Parent, messages: Sequence[Message], *, opens_turn: bool = True
    ) -> bool:
        """Start as a fork of the parent, if the host's list continues the parent's."""
        parent = origin.transcript
        messages, keys = self._admit(messages, self._held, parent._withheld)
        retried = parent.state(_ABANDONED).items()
        abandoned = {tried: when for tried, when in retried if when <= origin.branched_at}
        repeats = repeats_in_branch(keys, [entry.fingerprint for entry in parent.entries])
        alignment = parent._align(messages, keys, repeats, abandoned, opens_turn=opens_turn)
        matches = alignment.matches
        if self.entries or not (
            sum(match >= 0 for match in matches) >= 2 or alignment.has_stand_in
        ):
            return False
        # The parent may have gone on since. A turn that opens rewinds that by itself.
        shared = len(parent.entries) if opens_turn else max(*matches, alignment.start - 1) + 1
        self.owner = parent.owner
        self._changes.records.update(parent._changes.records)
        self._inexact = set(parent._inexact)
        self._replace_from(0, parent.entries[:shared])
        self._state |= parent._state
        self._changes.state |= parent._state
        self.release(alignment.start)
        self.set_state(_REPEATS, list(repeats))
        self.set_state(_ABANDONED, abandoned)
        return True

    def continue_as(self, session: str) -> None:
        """Record that the host gave this conversation another session id."""
        self._changes.sessions.append(session)

    @property
    def released(self) -> int:
        return self.state(_RELEASED)

    def release(self, count: int) -> None:
        """Record that the host's list will start after this many messages."""
        self.set_state(_RELEASED, count)

    def read(self, entry: MessageEntry) -> Message:
        if waiting := self._changes.records.get(entry.ref):
            return records.unpack(waiting.body)
        return tables.read_message(self.journal, entry.ref)

    def as_sent(self, entry: MessageEntry) -> Message:
        """Read a message as the model saw it, which for a very large result is its preview."""
        return as_host_has_it(self.read(entry))

    def message(self, ordinal: int) -> Message:
        return self.read(self.entries[ordinal - 1])

    def own_words(self, entry: MessageEntry) -> str:
        """Return what a person said in this message, without pastes or the host's additions."""
        return own_words(self.read(entry).text, entry.spans) if entry.has_own_words else ""

    def holds(self, ordinal: int, ref: str) -> bool:
        return 0 < ordinal <= len(self.entries) and self.entries[ordinal - 1].ref == ref

    def state(self, slot: Slot[T]) -> T:
        value: T = self._state.get(slot.key, slot.default)
        return value

    def set_state(self, slot: Slot[T], value: T) -> None:
        if self._state.get(slot.key) != value:
            self._state[slot.key] = self._changes.state[slot.key] = value

    def log(self, kind: str, body: dict[str, Any]) -> None:
        self._changes.events.append(Event(kind, time.time(), body))

    def events(self, kind: str) -> list[Event]:
        waiting = [event for event in self._changes.events if event.kind == kind]
        return tables.read_events(self.journal, self.id, kind) + waiting

    def last_event(self, kind: str) -> Event | None:
        waiting = [event for event in self._changes.events if event.kind == kind]
        stored = self.journal.query(
            "SELECT created, body FROM events WHERE conversation = ? AND kind = ?"
            " ORDER BY id DESC LIMIT 1",
            [self.id, kind],
        )
        found = [Event(kind, created, decoded(body)) for created, body in stored] + waiting
        return found[-1] if found else None

    @property
    def saved(self) -> bool:
        """Say whether the whole transcript is on disk."""
        return not (self._changes or self.is_off_record) and self.journal.path is not None

    def unsaved_journal(self) -> Journal:
        """Return a journal in memory with the waiting messages, so that they can be searched."""
        journal, waiting = Journal.in_memory(), PendingWrites(self._changes.records, branch_from=0)
        tables.save(journal, self.id, self.owner, 0, self.entries, waiting)
        return journal

    def flush(self) -> None:
        if self.is_off_record:
            return
        if self._changes:
            self._revision = tables.save(
                self.journal, self.id, self.owner, self._revision, self.entries, self._changes
            )
            self._changes = PendingWrites()
        self._unsaved_lists = {}

    def take_unsaved(self, earlier: Transcript) -> None:
        """Record what a transcript could not save before its journal was erased from."""
        for opens_turn, messages in earlier._unsaved_lists.items() if earlier._changes else ():
            self._follow(messages, opens_turn=opens_turn)

    @property
    def _withheld(self) -> Withheld:
        return Withheld(self.entries, self._withheld_refs, self.as_sent)

    def _admit(
        self, brought: Sequence[Message], known: Fingerprints, withheld: Withheld
    ) -> tuple[Sequence[Message], list[str]]:
        """Return the host's list as it may be recorded, and the fingerprints to align it by."""
        brought = withheld.out_of_joined(brought)
        admitted = self.intake.admit(brought)
        return admitted, withheld.keys(brought, admitted, known.of(admitted))

    @property
    def _repeats(self) -> Repeats:
        return Repeats(*self.state(_REPEATS))

    def _align(
        self,
        messages: Sequence[Message],
        keys: list[str],
        repeats: Repeats,
        abandoned: Collection[str],
        *,
        opens_turn: bool = False,
    ) -> Alignment:
        return Alignment(
            self.entries,
            messages,
            keys,
            self.read,
            likely_start=self.released,
            opens_turn=opens_turn,
            abandoned=abandoned,
            stale=repeats.stale(keys),
        )

    def _follow(self, messages: Sequence[Message], *, opens_turn: bool) -> History:
        withheld = self._withheld
        spoken = [message for message in messages if message.role != "system"]
        self._unsaved_lists = ({} if opens_turn else self._unsaved_lists) | {opens_turn: spoken}
        messages, keys = self._admit(spoken, self._held, withheld)
        repeats = repeats_in(messages, keys, self._repeats)
        if repeats.times or self._repeats.times:
            self.set_state(_REPEATS, list(repeats))
        alignment = self._align(
            messages, keys, repeats, self.state(_ABANDONED), opens_turn=opens_turn
        )
        messages = withheld.in_place(messages, alignment.matches)
        self._take_late_steer(messages, alignment.matches)
        matches, old = alignment.matches, self.entries
        if opens_turn and messages:
            self._judge_prompt(messages[-1], matches, alignment.start)
        branch = Follower(
            old,
            messages,
            matches,
            alignment.start,
            self._inexact,
            store=lambda at, entry: self._store(messages, at, exact=True, entry=entry),
            alike=lambda message: tables.entries_with_digest(
                self.journal, self.id, records.content_hash(message)
            ),
        ).branch(opens_turn=opens_turn)
        if (kept := agreeing(old, branch)) < max(len(old), len(branch)):
            self._replace_from(kept, branch[kept:])
        return History(self.entries, messages, matches, alignment.start, self.as_sent)

    def _judge_prompt(self, prompt: Message, matches: list[int], start: int) -> None:
        """Tell a retry of the first undone prompt from an edit that only moves spaces."""
        before = last_matched(matches[:-1])
        at = matches[-1] if matches[-1] >= 0 else matches[before] + 1 if before >= 0 else start
        undone = self.entries[at : at + 2]
        if matches[-1] >= 0 and not self.intake.is_repeat(prompt, self.read(undone[0])):
            matches[-1] = NEW
        if len(undone) == 2 and undone[0].fingerprint == records.fingerprint(prompt):
            tried = attempt(undone[0].fingerprint, undone[1].fingerprint)
            earlier = list(self.state(_ABANDONED).items())[1 - _MOST_ABANDONED :]
            self.set_state(_ABANDONED, dict([*earlier, (tried, time.time())]))

    def _take_late_steer(self, messages: Sequence[Message], matches: Sequence[int]) -> None:
        """Store a steer that Hermes appended to a result, which may be an earlier turn's."""
        at = next((k for k in reversed(range(len(messages))) if messages[k].role == "tool"), None)
        if at is None or matches[at] < 0 or not messages[at].text.endswith(STEER_CLOSE):
            return
        entry, later = self.entries[matches[at]], self.entries[matches[at] + 1 :]
        if record := self.intake.steered(messages, at, self.scope, entry, self.read(entry)):
            self._changes.records[entry.ref] = record
            self._inexact.discard(entry.ref)
            self._replace_from(matches[at], [record.entry, *later])

    def _store(
        self,
        messages: Sequence[Message],
        at: int,
        *,
        exact: bool,
        entry: MessageEntry | None = None,
    ) -> MessageEntry:
        record = self.intake.record(messages, at, self.scope, entry, exact=exact)
        self._changes.records[record.entry.ref] = record
        (self._inexact.discard if record.exact else self._inexact.add)(record.entry.ref)
        return record.entry

    def _replace_from(self, kept: int, entries: Sequence[MessageEntry]) -> None:
        self.entries = [*self.entries[:kept], *entries]  # a new list: readers may hold the old
        waiting = self._changes.branch_from
        self._changes.branch_from = kept if waiting is None else min(waiting, kept)


@dataclass
class Follower:
    """Builds the branch that results from following the host's list."""

    old: list[MessageEntry]
    messages: Sequence[Message]
    matches: list[int]
    """Indexes in the old branch. `branch` makes them indexes in the new one."""
    start: int
    inexact: Collection[str]
    store: Callable[[int, MessageEntry | None], MessageEntry]
    """Keep the exact form of the message at this index, as that entry or a new one."""
    alike: Callable[[Message], Sequence[MessageEntry]]
    """The entries with this content that the conversation has ever had."""

    def branch(self, *, opens_turn: bool) -> list[MessageEntry]:
        old, matches, settled = self.old, self.matches, self._settled()
        passed = max(matches[settled - 1] + 1 if settled else 0, self.start)
        branch = old[:passed]
        last_known = last_matched(matches)
        past_until = len(matches) - 1 if opens_turn else last_known
        taken = {entry.ref for entry in old} if NEW in matches else set()
        for at in range(settled, len(matches)):
            if (match := matches[at]) >= 0:
                # What the host dropped from between two messages keeps its place.
                branch += old[passed : match + 1]
                passed = match + 1
                if old[match].ref in self.inexact:
                    branch[-1] = self.store(at, old[match])
            elif match == NEW:
                if at > last_known and not opens_turn:
                    branch += old[passed:]
                    passed = len(old)
                    if self.messages[at].role == "user":  # of a turn that we did not see open
                        past_until = len(matches)
                revived = self._revived(at, taken) if at < past_until else None
                branch.append(revived or self.store(at, None))
            else:
                continue
            matches[at] = len(branch) - 1
        return branch if opens_turn else branch + old[passed:]

    def _settled(self) -> int:
        """Count the host's messages that the journal already has, exact and in their places."""
        matches, waiting = self.matches, set(self.inexact)
        settled = matches.index(NEW) if NEW in matches else len(matches)
        for at in range(len(self.old) - 1, self.start - 1, -1):
            if not waiting:
                break
            if self.old[at].ref in waiting:
                waiting.remove(self.old[at].ref)
                settled = min(settled, matches.index(at)) if at in matches else settled
        return last_matched(matches[:settled]) + 1

    def _revived(self, at: int, taken: set[str]) -> MessageEntry | None:
        """Return the entry that this message had before a rewind, or in another process."""
        for entry in self.alike(self.messages[at]):
            if entry.ref not in taken:
                taken.add(entry.ref)
                return entry
        return None


def last_matched(matches: Sequence[int]) -> int:
    """Return the index of the last message that the branch holds, or -1."""
    return next((at for at in reversed(range(len(matches))) if matches[at] >= 0), -1)
